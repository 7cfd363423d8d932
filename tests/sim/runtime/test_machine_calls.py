import pytest

from lc3hw import Error, Machine, assemble
from lc3hw.grading import RunError
from tests.sim.grading.helpers import SUM


def create_machine(body, **options):
    return Machine(assemble(f".ORIG x3000; {body}; .END".replace("; ", "\n")), **options)


@pytest.mark.parametrize(
    "options", [{}, {"strict": True}, pytest.param({"engine": "compiled"}, marks=pytest.mark.slow)]
)
def test_a_call_and_its_trace(options):
    machine = create_machine(SUM, **options)
    with machine.trace_calls(argument_count=1) as calls:
        result = machine.call("SUM", 3, R2=-5)
    assert (result.stop, result.return_value, machine["R6"]) == ("return", 6, 0xFDFE)
    assert [(call.name, call.depth, call.arguments) for call in calls] == [
        ("SUM", depth, (2 - depth,)) for depth in range(3)
    ]
    assert (calls[0].site, calls[0].registers[2]) == (0x3008, -5)
    assert machine.call("SUM", 1, R6=0x5000).registers["R6"] == 0x4FFE and len(calls) == 3
    assert machine.call_trap(0x21, R0=65).text == "A"
    assert machine.run().stop == "halt"


@pytest.mark.parametrize("edition", [2, 3])
def test_the_trace_has_traps_but_not_the_systems_calls(edition):
    machine = create_machine("LEA R6, T; IN; OUT; HALT; T .FILL -3", edition=edition)
    with machine.trace_calls(1) as calls:
        machine.run("a")
    assert [(call.name, call.depth, call.arguments) for call in calls] == [
        (f"TRAP x{vector}", 0, (-3,)) for vector in (23, 21, 25)
    ]


def test_step_and_run_to():
    machine = create_machine("ADD R0, R0, #3; L ADD R0, R0, #-1; BRp L; HALT")
    assert machine.step().registers["R0"] == 3
    assert machine.run_to("L").stop == "location" and machine["R0"] == 2
    assert machine.step(2).instructions == 5
    with pytest.raises(RunError, match="expected it to reach x3001 L: halted") as raised:
        machine.run_to("L")
    assert raised.value.result.stop == "halt"


def test_a_dialogue_returns_only_new_output():
    machine = create_machine('L LEA R0, P; PUTS; GETC; OUT; BR L; P .STRINGZ "> "')
    assert [machine.send(), machine.send("a"), machine.send("b")] == ["> ", "a> ", "b> "]


def test_a_run_that_must_end_has_a_default_limit():
    for method in (lambda machine: machine.call("L"), Machine.send):
        with pytest.raises(RunError, match="limit of 1,000,000"):
            method(create_machine("L BR L"))


def test_strings_signed_words_and_pointers():
    machine = create_machine("HALT; P .FILL x4000; N .FILL -2")
    machine.write_string("[P]", "né")
    machine["R1"], machine["CC"] = 0x4001, "N"
    assert (machine.read_string(0x4000), machine.read_string("R1")) == ("né", "é")
    assert (machine.read_signed("N"), machine["[P]+1"], machine["PSR"]) == (-2, 0xC3, 0x8004)


@pytest.mark.parametrize(
    ("method", "expected_message"),
    [
        (lambda machine: machine.call("SUM", R7=1), "unknown keyword `R7`"),
        (lambda machine: machine.call("SUM", 1.5), "`arguments` must be"),
        (lambda machine: machine.call_trap(256), "`vector` must be from 0 to 255"),
        (lambda machine: machine.step(-1), "`count` must be at least 0"),
        (lambda machine: machine.write_string(0x4000, 5), "`text` must be a str"),
        (lambda machine: machine.__setitem__("CC", 3), '"N", "Z" or "P"'),
    ],
)
def test_an_invalid_argument_is_named(method, expected_message):
    with pytest.raises(Error, match=expected_message):
        method(create_machine(SUM))
