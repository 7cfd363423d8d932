"""Moves over millions of steps give exact results, and log only a few of those steps."""

import pytest

from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.repl.formatting import DebuggerFormatter
from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.model.trace_record import RECORD
from lc3hw.sim.runtime.console import BufferedConsole
from lc3hw.sim.runtime.run_config import RunConfig
from tests.sim.suite import assemble_program

#: Each round takes 104 instructions, of which 4 are in the main loop.
COUNTER = (
    "LOOP JSR DELAY; ADD R1, R1, #1; ST R1, COUNT; BR LOOP; "
    "DELAY LD R2, LENGTH; WAIT ADD R2, R2, #-1; BRp WAIT; RET; LENGTH .FILL 49; COUNT .FILL 0"
)
ROUND_LENGTH = 104


def create_debugger(body, **options):
    control = RunControl(BufferedConsole(), limit=10_000_000)
    return Debugger([assemble_program(body.replace("; ", "\n"))], RunConfig(options), control)


@pytest.fixture
def debugger(monkeypatch):
    debugger, logged_counts = create_debugger(COUNTER), []
    advance = debugger.machine.engine.advance

    def count_records(*arguments, **options):
        result = advance(*arguments, **options)
        logged_counts.append(len(result.log) // RECORD.size)
        return result

    monkeypatch.setattr(debugger.machine.engine, "advance", count_records)
    yield debugger
    assert sum(logged_counts) < 50_000


def test_hits_are_counted(debugger):
    debugger.breakpoints.add_breakpoint("LOOP")
    assert debugger.resume(30_000).kind == "breakpoint"
    assert debugger.machine.state.instructions == 30_000 * ROUND_LENGTH


def test_steps_over_calls_are_counted(debugger):
    assert debugger.step_over(80_001).kind == "step"
    assert debugger.machine.state.instructions == 20_001 * ROUND_LENGTH - 3


@pytest.mark.parametrize(
    ("location", "condition"),
    [("LOOP", "COUNT == 20000"), ("R1", "R1 == 20000"), ("COUNT", "[COUNT] == 20000")],
)
def test_a_condition_is_found_in_both_directions(debugger, location, condition):
    table = debugger.breakpoints
    (table.add_breakpoint if location == "LOOP" else table.add_watchpoint)(location, condition)
    assert debugger.resume().hits and debugger.machine["R1"] == 20_000
    hit_count = debugger.machine.state.instructions
    debugger.step_into(2_000_000)
    assert debugger.resume_backward().hits
    assert debugger.machine.state.instructions == hit_count - (location != "LOOP")


def test_a_long_search_reports_progress_and_can_be_cancelled(debugger):
    debugger.step_into(3_000_000)
    debugger.breakpoints.add_watchpoint("R3")
    debugger.control.on_progress = lambda count: count > 2_000_000 or debugger.cancel_move()
    assert debugger.resume_backward().kind == "cancelled"
    assert debugger.machine.state.instructions == 3_000_000


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("F ADD R0, R0, #1; JSR F", "... 299,998 more frames that repeat #1"),
        ("F NOP; JSR G; G NOP; JSR F", "... 299,997 more frames that repeat #1 to #2"),
    ],
)
def test_endless_recursion_is_folded(body, expected):
    debugger = create_debugger(body)
    debugger.step_into(600_000)
    frames = debugger.get_call_stack()
    assert len(frames) == 300_001 and frames[-1].name == "main"
    *_, folded, last = lines = list(DebuggerFormatter(debugger).format_call_stack(frames))
    assert len(lines) < 6 and folded == expected and last.startswith("#300000 main")


def test_a_move_continues_past_a_strict_finding():
    debugger = create_debugger("ADD R1, R2, #1; BRp A; A LDR R0, R3, #0; HALT", strict=True)
    assert "this branch" in debugger.resume().reason.cause
    debugger.assign_value("R4", "1")
    assert "this branch" in debugger.resume().reason.cause
    assert "this load" in debugger.resume().reason.cause
    assert (debugger.step_into().kind, debugger.machine["PC"]) == ("step", 0x3003)
    debugger.step_back(3)
    assert debugger.resume().kind == "halt"
