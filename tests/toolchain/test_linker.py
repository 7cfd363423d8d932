import struct
from pathlib import Path

import pytest
from click.testing import CliRunner

from lc3hw import Error, Machine, assemble, load
from lc3hw.cli import main
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects.linker import link

MAIN = ".EXTERNAL DOUBLE; .ORIG x3000; LD R0, N; LOOP JSR double; HALT; N .FILL 7"
LIBRARY = ".ORIG x3100; DOUBLE NOP; LOOP ADD R0, R0, R0; RET"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_sources(*bodies):
    names = [f"{letter}.asm" for letter in "abcd"[: len(bodies)]]
    for name, body in zip(names, bodies, strict=True):
        Path(name).write_text(body.replace("; ", "\n") + "\n.END\n")
    return names


def get_error(*bodies):
    with pytest.raises(Error) as caught:
        Machine(*write_sources(*bodies))
    return caught.value.report()


def invoke(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize(
    "use",
    ["BRp T", "JSR T", *(f"{name} R1, T" for name in ("LD", "LDI", "LEA", "ST", "STI"))]
    + [".FILL T", ".BLKW 3 T"],
)
@pytest.mark.parametrize("origin", [0x2F01, 0x3100])
def test_a_linked_word_is_what_one_file_would_give(use, origin):
    user, definer = f".ORIG x3000; {use}", f".ORIG x{origin:X}; T HALT"
    expected = assemble(f"{user}; {definer}".replace("; ", "\n")).blocks[0]
    assert link(load_files(write_sources(f".EXTERNAL T; {user}", definer)))[0].blocks == [expected]


@pytest.mark.parametrize("order", [1, -1])
def test_files_call_each_other_and_keep_their_own_labels(order):
    machine = Machine(*write_sources(MAIN, LIBRARY)[::order])
    assert machine.run(limit=100).registers["R0"] == 14
    assert machine.entry_note == ""
    assert [machine.program.find_label(name) for name in ("a.LOOP", "B.loop")] == [0x3001, 0x3101]


@pytest.mark.parametrize(
    ("bodies", "parts"),
    [
        ([MAIN], ["`double` is external", "a.asm:4:10"]),
        ([MAIN, LIBRARY.replace("DOUBLE", "DOUBEL")], ["not defined", "a.asm:4", "b.asm:2"]),
        (
            [MAIN, LIBRARY, LIBRARY.replace("3100", "3200")],
            ["is ambiguous", "a.asm:4", "b.asm:2", "c.asm:2"],
        ),
        ([MAIN, LIBRARY.replace("3100", "3402")], ["out of range by 1 word", "a.asm:4", "b.asm:2"]),
        (
            [MAIN, LIBRARY.replace("3100", "3002")],
            ["overlaps a.asm at x3002", "a.asm:5", "b.asm:2"],
        ),
        ([MAIN.partition("; ")[2], LIBRARY], ["b.asm defines it", "add `.EXTERNAL double`"]),
        (["HALT", LIBRARY], ["before any `.ORIG`"]),
        ([".ORIG xFFFE; HALT; HALT", "RET"], ["past the end of memory", "b.asm:1"]),
    ],
)
def test_an_error_names_both_locations(bodies, parts):
    report = get_error(*bodies)
    assert all(part in report for part in parts), report
    assert report.count("error:") == 1


def test_a_fragment_follows_the_file_before_it_and_shares_its_labels():
    first = ".ORIG x3000; JSR F; BR NEXT; N .FILL 3; NEXT ADD R0, R0, #1"
    names = write_sources(first, "HALT; F LD R0, N; JSR G; HALT", "G ADD R0, R0, R0; BR NEXT")
    assert not any(image.warnings for image in load_files(names))
    machine = Machine(*names)
    assert (machine.program.find_label("G"), machine.entry_note) == (0x3008, "")
    assert machine.run(limit=100).registers["R0"] == 7
    assert invoke("asm", "--link", *names).output == ""
    assert len(load("a.obj").blocks) == 1


@pytest.mark.parametrize(
    ("word", "has_warning"), [(".BLKW 1", False), (".FILL 1", True), ("HALT", True)]
)
def test_a_later_file_replaces_words(word, has_warning):
    names = write_sources(f".ORIG x3000; LD R0, A; HALT; A {word}", ".ORIG x3002; .FILL 5")
    result = invoke("run", *names, "--show", "R0")
    assert result.exit_code == 0 and "R0 = x0005 (5)" in result.stderr
    assert ("b.asm:2" in result.stderr and "a.asm:4" in result.stderr) == has_warning
    assert "overlaps" in invoke("asm", "--link", *names).stderr and not Path("a.obj").exists()


def test_one_object_is_written_with_every_label():
    names = write_sources(MAIN, LIBRARY)
    assert invoke("asm", "b.asm").exit_code == 0
    assert "--link" in invoke("asm", "a.asm").stderr and not Path("a.obj").exists()
    assert "x3001  x48FE" in invoke("asm", "--link", "a.asm", "b.obj", "--listing").stdout
    assert load("a.obj").symbols == {
        "LOOP": 0x3001,
        "N": 0x3003,
        "DOUBLE": 0x3100,
        "b.LOOP": 0x3101,
    }
    assert Machine("a.obj").run(limit=100).registers["R0"] == 14
    library = Path("b.obj").read_bytes()
    assert invoke("asm", "--link", "a.asm", "b.obj", "-o", "b.obj").exit_code == 1
    assert Path("b.obj").read_bytes() == library
    assert invoke("check", "a.asm").exit_code == invoke("check", "--link", *names).exit_code == 0
    assert invoke("check", "--link", "a.asm").exit_code == 1


WORDS = 0xA001, 0xF025, 0  # LDI R0 through the last; HALT
UNLINKED_TEXT = (
    b"LC-3 OBJ FILE\n.TEXT\n3000\n3\nA001\nF025\n0000\n"
    b".SYMBOL\nADDR | EXT | LABEL\n0000 |   1 | VALUE\n.LINKER_INFO\nADDR | LABEL\n3002 | VALUE\n"
)
UNLINKED_BINARY = (
    b"obj!\x10\0\1"
    + struct.pack("<BHH", 0, 0x3000, 3)
    + b"".join(struct.pack("<BH", 0xFF, word) for word in WORDS)
    + struct.pack("<BHQ", 4, 0x3002, 5)
    + b"VALUE"
)


@pytest.mark.parametrize("data", [UNLINKED_TEXT, UNLINKED_BINARY], ids=["text", "binary"])
def test_an_unlinked_ensemble_object_links(data):
    Path("main.obj").write_bytes(data)
    machine = Machine("main.obj", *write_sources(".ORIG x5000; value .FILL 9"))
    assert machine.run(limit=100).registers["R0"] == 9
    assert "x3002 in main.obj" in invoke("run", "main.obj").stderr


def test_the_debugger_works_across_files():
    debugger = Debugger(write_sources(MAIN, "NOP; DOUBLE NOP; LOOP ADD R0, R0, R0; RET"))
    debugger.breakpoints.add_breakpoint("b.LOOP")
    debugger.breakpoints.add_breakpoint("b.asm:4")
    assert [debugger.resume().address for _ in range(2)] == [0x3006, 0x3007]
    assert [frame.name for frame in debugger.get_call_stack()] == ["DOUBLE", "main"]
