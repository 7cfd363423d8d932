import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lc3hw import Error, Machine, assemble
from lc3hw.sim.runtime import pacing
from tests.sim.suite import assemble_program

COUNTER = "L ADD R0, R0, #1\nBR L"


def create_image(*origins):
    return assemble("".join(f".ORIG x{origin:04X}\nHALT\n.END\n" for origin in origins))


@pytest.mark.parametrize(
    "origins, pc, psr, r6",
    [
        ([0x3000], 0x3000, 0x8002, 0),
        ([0x4000, 0x5000], 0x4000, 0x8002, 0),
        ([0x4000, 0x3000], 0x3000, 0x8002, 0),
        ([0x0030, 0x0200, 0x3000], 0x0200, 0x0002, 0x3000),
    ],
)
def test_where_and_how_it_starts(origins, pc, psr, r6):
    machine = Machine(create_image(*origins))
    assert (machine["PC"], machine["PSR"], machine["R6"]) == (pc, psr, r6)
    assert machine.run(limit=100).stop == "halt"


def test_a_label_takes_an_offset_wherever_it_is_named():
    machine = Machine(assemble_program("HALT\nHALT\nTABLE .BLKW 3"), start="x3000+1")
    machine["table + 2"] = "TABLE+#-1"
    assert (machine["PC"], machine.read("TABLE+1", 2)) == (0x3001, [0, 0x3001])
    for wrong in "TABLE+", "+TABLE", "TABLE+TABLE", "TABLE+1+1", "TABLE+99999":
        with pytest.raises(Error):
            machine[wrong]


@pytest.mark.parametrize("edition", [2, 3])
@pytest.mark.parametrize("wait", ["GETC", "IN", "L LDI R0, #1\nBRzp L\n.FILL xFE00"])
def test_the_end_of_input_names_the_programs_own_line(edition, wait):
    machine = Machine(assemble_program(f"GETC\n{wait}"), edition=edition)
    assert re.search(r"for a key at x300[12] \(.*:[34]\)", machine.run("k", limit=10**6).message)


def test_handlers_alone_have_no_start():
    image = assemble(".ORIG x0180\n.FILL H\n.END\n.ORIG x1000\nH HALT\n.END")
    with pytest.raises(Error, match="--start"):
        Machine(image)
    assert Machine(image, start="h")["PC"] == 0x1000


@pytest.mark.parametrize("edition", [2, 3])
def test_the_operating_system_is_tidy(edition):
    images = Machine(create_image(0x3000), edition=edition).program.system
    code = [range(b.origin, b.origin + len(b.words)) for i in images for b in i.blocks[1:]]
    assert code[1].stop <= code[0].start and code[0].stop <= 0x0800
    assert not any(image.warnings for image in images)


def test_later_programs_load_over_earlier_ones():
    machine = Machine(
        assemble_program("LD R0, N\nHALT\nN .FILL 1"), assemble(".ORIG x3002\n.FILL 2\n.END")
    )
    assert machine.run(limit=100).registers["R0"] == 2


def test_locations_and_values():
    machine = Machine(assemble_program("HALT\nTable .BLKW 3"))
    machine["r1"], machine["TABLE"], machine[0x4000] = -2, [1, "x10", "table"], "#-1"
    assert machine["R1"] == 0xFFFE
    assert machine.read("x3001", 3) == [1, 16, 0x3001]
    assert machine["0x4000"] == 0xFFFF


def test_looking_at_a_device_does_not_disturb_it():
    machine = Machine(assemble_program("GETC\nHALT"))
    machine.run("k", limit=1)
    assert machine.read("xFE00", 5) == [0x8000, 0, ord("k"), 0, 0x8000]
    assert machine.run(limit=100).registers["R0"] == ord("k")


@pytest.mark.parametrize(
    "misuse, expected_message",
    [
        (lambda m: m["R8"], "`R8` is neither a number nor a label"),
        (lambda m: m.__setitem__("R0", 70000), "`70000` does not fit in 16 bits"),
        (lambda m: m.__setitem__("R0", [1, 2]), "R0 is a single word"),
        (lambda m: m.read(0xFFFF, 2), "does not have 2 words from xFFFF"),
        (lambda m: m.run(limit=-1), "`limit` must be at least 0, got -1"),
        (lambda m: m.run(vcd="out.vcd"), "needs a hardware engine"),
        (lambda m: Machine(), "needs a program"),
        (lambda m: Machine(create_image(0x3000), edition=4), "must be 2 or 3"),
        (lambda m: Machine(create_image(0x3000), edition=2, protect=True), "needs edition 3"),
        (lambda m: Machine(create_image(0x3000), engine="c"), "`engine` must be 'behavioural', "),
        (lambda m: Machine(create_image(0x3000), check=True), "`check` needs a hardware engine"),
    ],
)
def test_misuse(misuse, expected_message):
    with pytest.raises(Error, match=expected_message):
        misuse(Machine(create_image(0x3000)))


def test_a_run_goes_on_where_the_last_stopped():
    machine = Machine(assemble_program("GETC\nOUT\nGETC\nOUT\nHALT"))
    runs = [machine.run(keys, limit=10_000) for keys in ("a", "b", "")]
    assert [(r.stop, r.output) for r in runs] == [("input", b"a"), ("halt", b"b"), ("halt", b"")]
    assert runs[1].registers == runs[2].registers


def test_a_limit_of_nothing():
    assert Machine(assemble_program(COUNTER)).run(limit=0).instructions == 0


def test_randomize_fills_what_was_never_written():
    image = assemble_program("HALT\n.FILL 0\n.BLKW 8")
    one, same, other = (Machine(image, randomize=seed) for seed in (1, 1, 2))
    assert vars(one.state) == vars(same.state) and one.registers != other.registers
    assert one.read(0x3000, 2) == [0xF025, 0]
    assert any(one.read(0x3002, 8)) and any(one.read(0xFDF0, 16))
    assert not any(one.read(0x0800, 0x2800))


def test_speed_paces_the_run(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(pacing.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(pacing.time, "sleep", lambda gap: clock.__setitem__(0, clock[0] + gap))
    Machine(assemble_program(COUNTER)).run(limit=3000, speed=1000)
    assert clock[0] == pytest.approx(3)


def test_interrupts_that_never_let_an_instruction_run():
    machine = Machine(assemble_program(COUNTER))
    machine.state.saved_ssp = 0xFFFD  # pushing the old PSR undoes the entry
    machine["xFE00"] = 0x4000
    result = machine.run("k", limit=100)
    assert result.stop == "exception" and "no instruction between" in result.message


def test_machines_on_several_threads():
    def count(step):
        machine = Machine(assemble_program(f"L ADD R0, R0, #{step}\nBR L"))
        return machine.run(limit=2_000_002).registers["R0"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(count, [1, 2, 3])) == [1_000_001 * n % 65536 for n in (1, 2, 3)]


def test_python_exits_quietly_while_machine_code_is_still_held():
    code = """
import os, sys, lc3hw
os.held = lc3hw.Machine(lc3hw.assemble(".ORIG x3000\\nHALT\\n.END"), engine="compiled")
print(os.held.run().stop)
sys.held = [*sys.modules.values()]
"""
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=60
    )
    assert (result.stdout, result.stderr) == ("halt\n", "")
