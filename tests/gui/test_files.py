"""Which files a tab can reach, what a save keeps, and drafts."""

import os

import pytest

from lc3hw.errors import Error
from lc3hw.gui.drafts import DRAFT_DIRECTORY, DraftStore
from lc3hw.gui.endpoint import Endpoint
from lc3hw.gui.file_commands import FileCommands, read_examples
from lc3hw.gui.workspace import Workspace
from tests.gui.driver import EXAMPLES


def create_commands(drafts=None):
    workspace = Workspace()
    return FileCommands(workspace, drafts or DraftStore(workspace), lambda name, text: None)


@pytest.fixture
def commands(directory):
    return create_commands()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"a\nb\n", b"a\nnew\nb\n"),
        (b"a\r\nb", b"a\r\nnew\r\nb"),
        (b"a\rb\r", b"a\rnew\rb\r"),
        (b"a\r\nb\nc\r\n\x0c\xe2\x80\xa8\r\n", b"a\r\nnew\r\nb\nc\r\n\x0c\xe2\x80\xa8\r\n"),
        (b"\xef\xbb\xbfa\n\xc3\xa9\n", b"\xef\xbb\xbfa\nnew\n\xc3\xa9\n"),
        (b"a\n\x93caf\xe9\x94\n", b"a\nnew\n\x93caf\xe9\x94\n"),
        (b"a\n\x81\x8d\xff\n", b"a\nnew\n\x81\x8d\xff\n"),
        (
            b"\xff\xfe" + "a\r\n".encode("utf-16-le"),
            b"\xff\xfe" + "a\r\nnew\r\n".encode("utf-16-le"),
        ),
    ],
)
def test_a_save_keeps_line_ends_and_encoding(commands, directory, data, expected):
    (directory / "a.asm").write_bytes(data)
    file = commands.read_file("a.asm")
    text = file["text"].replace("a\n", "a\nnew\n", 1)
    assert commands.save_file("copy.asm", text, None, "a.asm")["isSaved"]
    assert commands.save_file("a.asm", text, file["version"])["isSaved"]
    assert (directory / "a.asm").read_bytes() == (directory / "copy.asm").read_bytes() == expected


def test_a_character_that_the_encoding_lacks_is_refused(commands, directory):
    (directory / "a.asm").write_bytes(b"\xe9")
    with pytest.raises(Error, match=r"line 2 has the character 'λ', which .* \(cp1252\) lacks"):
        commands.save_file("a.asm", "é\nλ", commands.read_file("a.asm")["version"])
    assert (directory / "a.asm").read_bytes() == b"\xe9"


def test_a_save_does_not_replace_a_changed_file(commands, directory):
    version = commands.save_file("a.asm", "first", None)["version"]
    (directory / "a.asm").write_text("other")
    for stale_version in version, None:
        assert not (result := commands.save_file("a.asm", "mine", stale_version))["isSaved"]
    assert (directory / "a.asm").read_text() == "other"
    assert commands.save_file("a.asm", "mine", result["version"])["isSaved"]


@pytest.mark.posix
@pytest.mark.parametrize(
    "name",
    [
        *("../secret.asm", "{parent}/secret.asm", "link.asm", "up/secret.asm", "up/new.asm"),
        *("dangling.asm", "../lab2/a.asm", "notes.txt", "alias.asm", ".git/a.asm", "a\0.asm", ""),
        "pipe.asm",
    ],
)
def test_only_programs_under_the_directory_are_reached(commands, directory, name):
    (directory / "notes.txt").write_text("private")
    links = {"link.asm": "../secret.asm", "up": "..", "dangling.asm": "../new.asm"}
    for link, target in (links | {"alias.asm": "notes.txt"}).items():
        os.symlink(target, directory / link)
    os.mkfifo(directory / "pipe.asm")
    name = name.format(parent=directory.parent)
    with pytest.raises(Error):
        commands.read_file(name)
    with pytest.raises(Error):
        commands.save_file(name, "text", None)
    assert commands.get_versions([name]) == [None]
    assert commands.list_files()["files"] == []
    assert sorted(os.listdir(directory.parent)) == ["lab", "secret.asm"]


@pytest.mark.posix
def test_symbols_and_drafts_do_not_follow_links_out(commands, directory):
    (directory / "a.obj").write_bytes(b"\x30\x00\xf0\x25")
    assert "HALT" in commands.read_file("a.obj")["text"]
    os.symlink("../secret.asm", directory / "a.sym")
    with pytest.raises(Error, match="a.sym is outside"):
        commands.read_file("a.obj")
    os.symlink("..", directory / DRAFT_DIRECTORY)
    assert not commands.edit_file("a.asm", "text", "1", None, True)
    assert not commands.edit_file("a.asm", "text", "../../1", None, True)
    assert sorted(os.listdir(directory.parent)) == ["lab", "secret.asm"]


def test_the_root_holds_every_program(directory):
    (directory / "part").mkdir()
    for name in "main.txt", "part/b.asm":
        (directory / name).write_text("")
    assert Workspace(["part/b.asm"]).root == Workspace(["part"]).root == directory / "part"
    workspace = Workspace(["part/b.asm", "main.txt"])
    assert (workspace.root, workspace.programs) == (directory, ["part/b.asm", "main.txt"])
    assert workspace.read_file("main.txt") == b""
    with pytest.raises(Error, match="cannot read missing.asm"):
        Workspace(["missing.asm"])


def test_a_draft_goes_to_one_tab_and_outlasts_the_server(directory):
    drafts = DraftStore(Workspace())
    first, second = create_commands(drafts), create_commands(drafts)
    assert first.edit_file("a.asm", "one", "1", None, True)
    assert second.edit_file("a.asm", "two", "2", None, True)
    assert create_commands(drafts).claim_drafts() == {}
    drafts.release_drafts(first)
    assert list(create_commands(drafts).claim_drafts()) == ["1"]
    (directory / DRAFT_DIRECTORY / "3.json").write_text("{damaged")
    after_restart = create_commands()
    assert [draft["text"] for draft in after_restart.claim_drafts().values()] == ["one", "two"]
    (directory / DRAFT_DIRECTORY / "3.json").unlink()
    after_restart.close_file("a.asm", "1")
    after_restart.edit_file("a.asm", "", "2", None, False)
    assert os.listdir(directory) == []


def test_every_example_is_offered():
    texts = {example["name"]: example["text"] for example in read_examples()}
    assert texts == {path.name: path.read_text("utf-8") for path in EXAMPLES.glob("*.asm")}


def test_a_directory_keeps_its_port_unless_that_is_in_use(directory):
    with (first := Endpoint(str(directory))).socket:
        assert first.socket.getsockname()[0] == "127.0.0.1"
        with (second := Endpoint(str(directory))).socket:
            assert second.port != first.port and second.token != first.token
        with pytest.raises(Error, match=f"cannot listen on port {first.port}"):
            Endpoint(str(directory), first.port)
    with (third := Endpoint(str(directory))).socket:
        assert third.port == first.port
