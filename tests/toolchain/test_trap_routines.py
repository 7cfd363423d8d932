"""An extension's trap routines, which load with the operating system."""

import pytest

from lc3hw import Error, Machine, assemble
from lc3hw.extensions import Extension
from tests.sim.suite import assemble_program

EXTENSION_FILE = '''from lc3hw.extensions import Extension

SOURCE = """
        ADD R0, R0, #1
        {}
"""
extension = Extension("course")
extension.trap("BUMP", 0x30, {})
'''


def create_extension(*sources):
    extension = Extension("course")
    for vector, (mnemonic, source) in enumerate(zip("AB", sources, strict=False), 0x30):
        extension.trap(f"CALL{mnemonic}", vector, source)
    return extension


def create_machine(extension, body, *images, **options):
    return Machine(assemble(f".ORIG x3000\n{body}", "a", [extension]), *images, **options)


@pytest.mark.parametrize("options", [{}, {"randomize": 1}, {"strict": True}])
@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("origin, length", [(0x4000, 1), (0x076F, 1), (0x0200, 0x2D00)])
def test_routines_load_clear_of_the_program(edition, origin, length, options):
    extension = create_extension(
        "LD R0, VALUE\nRET\nVALUE .FILL x40",
        "ST R7, VALUE\nADD R0, R0, #1\nOUT\nLD R7, VALUE\nRET\nVALUE .BLKW 1",
    )
    data = assemble(f".ORIG x{origin:04X}\n.BLKW {length} 7")
    machine = create_machine(extension, "CALLA\nCALLB\nHALT", data, edition=edition, **options)
    result = machine.run(limit=1000)
    assert (result.stop, result.output) == ("halt", b"A")
    assert machine.read(origin, length) == [7] * length
    assert machine.program.has_label("OS_CALLA_VALUE") and not machine.program.has_label("VALUE")


def test_the_third_edition_keeps_r7_and_the_psr():
    machine = create_machine(create_extension("ADD R0, R0, #-1\nRET"), "CALLA\nHALT", protect=True)
    machine["R7"] = 0x1234
    expected = machine.registers | {"R0": 0xFFFF, "PC": 0x3001}
    assert machine.run().registers == expected


def test_a_program_can_replace_a_routine():
    vector = assemble(".ORIG x0030\n.FILL H\n.ORIG x1000\nH ADD R0, R0, #2\nRTI")
    machine = create_machine(create_extension("RET"), "CALLA\nHALT", vector)
    assert machine.run().registers["R0"] == 2


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize(
    "statement, argument, position, expected_text",
    [
        ("BR MISSING", "SOURCE", "5:12", "MISSING"),
        ("NOT R0, R0", "SOURCE", "5:9", "runs past the end"),
        ("RET", "SOURCE.replace('#1', '#99')", "8:1", "line 2 of `source` is `ADD R0, R0, #99`"),
        ("RET\\n.ORIG x5000\\nRET", "SOURCE", "8:1", "with no .ORIG"),
        ("RET", "''", "8:1", "must be one subroutine"),
    ],
)
def test_an_error_names_its_line(tmp_path, edition, statement, argument, position, expected_text):
    path = tmp_path / "course.py"
    path.write_text(EXTENSION_FILE.format(statement, argument))
    with pytest.raises(Error) as caught:
        Machine(assemble_program("HALT"), extensions=[path], edition=edition)
    assert f"{path}:{position}\n" in caught.value.report()
    assert expected_text in caught.value.report()


def test_routines_that_do_not_fit_are_an_error():
    with pytest.raises(Error, match="do not fit in memory"):
        create_machine(create_extension("RET\n.BLKW xD000"), "HALT")
