"""The output policy, apart from any command."""

import errno
import os
import stat
from pathlib import Path

import pytest

from lc3hw import Error, files
from lc3hw.file_formats import JSON_REPORT
from lc3hw.files import open_output, rewrite_file, write_output

SOURCE = b"; lab 1\nSTART .orig x3000\nHALT\n.END\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lab1", SOURCE),
        ("lab1.obj", SOURCE),
        ("lab1.json", SOURCE),
        ("part.ASM", b"ADD R0, R0, #1\n"),
        ("wide.asm", SOURCE.decode().encode("utf-16")),
        ("typed.bin", b"0011000000000000\n1111000000100101 ; HALT\n"),
        ("typed.bin", b"0011 0000 0000 0000\n"),
        ("typed.hex", b"3000\nF025\n"),
        ("rom.memh", b"// the boot ROM\n1234\n"),
        ("roster.csv", b"name,id\n"),
        ("spec.toml", b"[[case]]\n"),
        ("script.py", b"print(1)\n"),
        ("cpu.v", b"module cpu;\nendmodule\n"),
        ("index.html", b"<!doctype html>\n<title>My course</title>"),
        ("package.json", b'{"name": "mine"}'),
        ("pom.xml", b"<project/>"),
        ("notes.txt", b"remember"),
    ],
)
def test_a_hand_written_file_needs_force(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(Error, match=f"will not replace {name} without `force`") as raised:
        write_output(name, b"new")
    assert "without --force" in raised.value.report()
    assert Path(name).read_bytes() == content
    write_output(name, content)  # nothing is lost
    write_output(name, b"new", force=True)
    assert (os.listdir(), Path(name).read_bytes()) == ([name], b"new")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.txt", b""),
        ("a.obj", b"\x30\x00\xf0\x25"),
        ("a.mem", b"@3000\nF025\n"),
        ("a", b"0\0"),
    ],
)
def test_a_generated_file_needs_no_force(name, content):
    Path("a.sym").write_text("// Symbol table\n")
    Path(name).write_bytes(content)
    write_output(name, b"new")
    assert Path(name).read_bytes() == b"new"


@pytest.mark.parametrize("name", ["a.JSON", "a", "a.out", "tmp.Xq3ZzAbc01", "run.2", ".json"])
def test_names_without_another_formats_extension(name):
    write_output(name, b"{}", JSON_REPORT)
    assert os.listdir() == [name]


@pytest.mark.posix
@pytest.mark.parametrize("alias", ["./a.obj", "directory/../a.obj", "symbolic", "hard"])
def test_an_alias_is_the_same_file(alias):
    Path("a.obj").write_bytes(b"0\0")
    os.mkdir("directory")
    os.symlink("a.obj", "symbolic")
    os.link("a.obj", "hard")
    with pytest.raises(Error, match="over the input a.obj"):
        write_output(alias, b"new", inputs=["a.obj"], force=True)
    with pytest.raises(Error, match="two outputs"), open_output("a.obj"):
        write_output(alias, b"new", force=True)
    assert Path("a.obj").read_bytes() == b"0\0"


@pytest.mark.posix
def test_a_symlink_is_followed_and_the_mode_kept():
    Path("a.obj").touch(0o640)
    os.symlink("a.obj", "link.obj")
    write_output("link.obj", b"new")
    assert os.path.islink("link.obj") and Path("a.obj").read_bytes() == b"new"
    assert stat.S_IMODE(os.stat("a.obj").st_mode) == 0o640


@pytest.mark.parametrize("write", [rewrite_file, lambda *args: write_output(*args, force=True)])
def test_a_read_only_file_is_respected(write):
    Path("a.obj").touch(0o444)
    with pytest.raises(Error, match="cannot write a.obj: the file is read-only"):
        write("a.obj", b"new")
    assert Path("a.obj").read_bytes() == b""


@pytest.mark.parametrize(
    "name", ["", ".", "missing/", "missing/a.obj", pytest.param("a" * 300, marks=pytest.mark.posix)]
)
def test_an_unusable_path_is_refused_on_entry(name):
    with pytest.raises(Error):
        open_output(name).__enter__()
    assert os.listdir() == []


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.EIO, "of another file")])
def test_an_exception_passes_through_and_leaves_the_old_file(error):
    Path("a.obj").write_bytes(b"old")
    with pytest.raises(type(error)), open_output("a.obj") as file:
        file.write(b"new")
        raise error
    assert (os.listdir(), Path("a.obj").read_bytes()) == (["a.obj"], b"old")


@pytest.mark.linux
def test_a_write_error_names_its_own_file():
    with pytest.raises(Error, match="cannot write /dev/full: No space"):
        with open_output("/dev/full") as full, open_output("a.obj"):
            full.write(bytes(1_000_000))
    assert os.listdir() == []


@pytest.mark.posix
def test_a_descriptor_is_not_truncated():
    Path("log").write_text("earlier\n")
    with open("log", "ab") as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "link.json")
        write_output(f"/dev/fd/{log.fileno()}", b"one\n")
        write_output("link.json", b"two\n")
    assert Path("log").read_text() == "earlier\none\ntwo\n"


def test_outputs_may_share_the_null_device():
    with open_output(os.devnull) as first, open_output(os.devnull) as second:
        assert first.write(b"a") == second.write(b"b") == 1


@pytest.mark.posix
@pytest.mark.parametrize("content", [b"x", b"longer than the original"])
@pytest.mark.parametrize("link_count", [1, 2])
def test_a_rewrite_keeps_mode_owner_and_links(content, link_count):
    Path("a.asm").write_bytes(b"original")
    os.chmod("a.asm", 0o750)
    if os.geteuid() == 0:
        os.chown("a.asm", 1234, 5678)
    if link_count == 2:
        os.link("a.asm", "b.asm")
    before = os.stat("a.asm")
    rewrite_file("a.asm", content)
    after = os.stat("a.asm")
    for field in ("st_mode", "st_uid", "st_gid", "st_nlink"):
        assert getattr(after, field) == getattr(before, field)
    assert [Path(name).read_bytes() for name in os.listdir()] == [content] * link_count


def test_a_rewrite_is_in_place_if_the_owner_cannot_be_copied(monkeypatch):
    def deny_permission(*_):
        raise PermissionError

    monkeypatch.setattr(files, "_copy_owner", deny_permission)
    Path("a.asm").write_bytes(b"original")
    inode = os.stat("a.asm").st_ino
    rewrite_file("a.asm", b"new")
    assert (os.listdir(), os.stat("a.asm").st_ino) == (["a.asm"], inode)
    assert Path("a.asm").read_bytes() == b"new"
