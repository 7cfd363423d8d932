"""The headless debugger, called as a front end calls it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lc3hw import Error
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.run_control import RunControl
from lc3hw.sim.debugger.source_map import SourcePosition
from lc3hw.sim.debugger.stop_event import BreakpointHit, StopEvent, WatchedWrite
from lc3hw.sim.runtime.console import BufferedConsole
from lc3hw.sim.runtime.run_config import RunConfig
from tests.sim.suite import assemble_program

COUNTER = (
    "LD R1, N; LOOP JSR BUMP; ADD R1, R1, #-1; BRp LOOP; HALT; "
    "BUMP LD R2, COUNT; ADD R2, R2, #1; ST R2, COUNT; RET; N .FILL 3; COUNT .FILL 0"
)
LOOP, HALT, BUMP, STORE, COUNT = 0x3001, 0x3004, 0x3005, 0x3007, 0x300A
HARDWARE = {"engine": "amaranth"}


def create_debugger(body=COUNTER, console=None, **config):
    control = RunControl(console or BufferedConsole(), limit=1_000_000)
    return Debugger([assemble_program(body.replace("; ", "\n"))], RunConfig(**config), control)


@pytest.fixture
def debugger():
    return create_debugger()


def test_step_reports_changes_and_prints_nothing(debugger, capfd):
    assert debugger.last_stop == StopEvent("entry", 0x3000)
    changes = (("R1", 0, 3), ("PC", 0x3000, LOOP), ("PSR", 0x8002, 0x8001))
    assert debugger.step_into() == debugger.last_stop == StopEvent("step", LOOP, changes=changes)
    assert debugger.step_over().changes[-1] == (COUNT, 0, 1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "location", [BUMP, "bump", "x3005", "7", "case.asm:7", SourcePosition("./case.asm", 7)]
)
def test_code_location(debugger, location):
    assert debugger.run_to(location)[:2] == ("step", BUMP)
    assert debugger.breakpoints.add_breakpoint(location).address == BUMP
    assert debugger.resume()[:4] == ("breakpoint", BUMP, None, (BreakpointHit(1),))


def test_conditions_and_simultaneous_hits(debugger):
    for condition in "R1 == 1", "", "COUNT == 2":
        debugger.breakpoints.add_breakpoint("BUMP", condition)
    hit_numbers = [[hit.number for hit in debugger.resume().hits] for _ in range(4)]
    assert hit_numbers == [[2], [2], [1, 2, 3], []]
    assert debugger.last_stop[:2] == ("halt", HALT)


def test_delete_breakpoints(debugger):
    table = debugger.breakpoints
    first, second = table.add_breakpoint("LOOP"), table.add_watchpoint("COUNT")
    with pytest.raises(UsageError, match="no breakpoint or watch 3"):
        table.delete_breakpoints([1, 3])
    assert table.delete_breakpoints([]) == [] and list(table) == [first, second]
    assert table.delete_breakpoints([1]) == [first]
    assert debugger.resume().kind == "watchpoint"
    assert table.delete_breakpoints() == [second]
    assert debugger.resume().kind == "halt"


def test_invalid_breakpoint_is_not_added(debugger):
    with pytest.raises(UsageError, match="`NONE`"):
        debugger.breakpoints.add_breakpoint("LOOP", "NONE == 1")
    assert debugger.breakpoints.add_breakpoint("LOOP").number == 1


def test_watchpoint_reports_the_write_in_both_directions(debugger):
    debugger.breakpoints.add_watchpoint("N:2")
    hits = (BreakpointHit(1, WatchedWrite(COUNT, 1, 2, STORE)),)
    assert debugger.resume(2)[:4] == ("watchpoint", STORE + 1, None, hits)
    assert debugger.resume_backward()[:4] == ("watchpoint", STORE, None, hits)
    assert debugger.machine["COUNT"] == 1


def test_register_watchpoint(debugger):
    debugger.breakpoints.add_watchpoint("r1", "R1 < 3")
    assert debugger.resume().hits[0].write == ("R1", 3, 2, LOOP + 1)


@pytest.mark.parametrize(("edition", "kind"), [(2, "watchpoint"), (3, "halt")])
def test_only_a_second_edition_trap_changes_r7(edition, kind):
    debugger = create_debugger(
        "OUT; .FILL 0; STI R1, M; M .FILL xFFFE", options={"edition": edition}
    )
    debugger.breakpoints.add_watchpoint("R7")
    assert debugger.resume().kind == kind


@pytest.mark.parametrize(
    ("body", "kind", "address"),
    [("ADD R0, R0, #1; RTI", "exception", 0x3001), ("L BR L", "limit", 0x3000)],
)
def test_stop_reason(body, kind, address):
    event = create_debugger(body).resume()
    assert (event.kind, event.reason.kind, event.address) == (kind, kind, address)


def test_waiting_for_input():
    debugger = create_debugger("ADD R1, R1, #1; GETC; HALT")
    event = debugger.resume()
    assert (event.kind, event.caller_address) == ("input", 0x3001)
    assert debugger.machine.program.in_system[event.address]
    debugger.queue_keys(b"k")
    assert debugger.step_out()[:3] == ("step", 0x3002, None)
    assert debugger.machine["R0"] == ord("k")


def test_start_of_history(debugger):
    debugger.step_into(2)
    assert debugger.step_back(2)[:2] == ("step", 0x3000)
    assert debugger.step_back()[:2] == ("start", 0x3000)


def test_returned():
    debugger = create_debugger(call="BUMP")
    assert list(debugger.get_call_stack()) == [("BUMP", BUMP, False)]
    assert debugger.step_out().kind == "returned" and debugger.has_returned
    with pytest.raises(UsageError, match="BUMP has returned"):
        debugger.resume()
    assert debugger.step_back().address == STORE + 1 and not debugger.has_returned
    debugger.resume()
    debugger.assign_value("PC", "LOOP")
    debugger.step_back(99)
    assert debugger.resume()[:2] == ("returned", LOOP)


def test_system_visibility_outlasts_a_restart():
    debugger = create_debugger("OUT; HALT")
    assert [change.location for change in debugger.step_into().changes] == ["PC"]
    debugger.is_system_visible = True
    debugger.restart()
    event = debugger.step_into()
    assert event.address < 0x3000 and event.caller_address is None
    assert event.changes[-1].location == 0x2FFF  # the pushed PSR


def test_call_stack(debugger):
    debugger.run_to(STORE)
    state = debugger.machine.state.copy()
    assert list(debugger.get_call_stack()) == [("BUMP", STORE, False), ("main", LOOP, False)]
    assert list(debugger.get_call_stack(1)) == [("BUMP", STORE, False), (None, LOOP, False)]
    assert list(debugger.get_call_stack(timeout=-1)) == [(None, STORE, False)]
    assert debugger.machine.state == state


@pytest.mark.parametrize(
    "body",
    [
        "JSR F; .FILL 1; .FILL 2; E ADD R0, R0, #0; HALT; F ADD R7, R7, #2; RET",
        "JSR F; BR F; E ADD R0, R0, #0; HALT; F ADD R7, R7, #1; RET",
    ],
    ids=["inline arguments", "skip return"],
)
def test_return_past_the_next_word(body):
    debugger = create_debugger(body)
    assert debugger.step_over()[:2] == ("step", debugger.evaluator.evaluate("E"))
    assert len(debugger.get_call_stack()) == 1


def test_assignment(debugger):
    changes = ((0x3009, 3, 1), (COUNT, 0, 0x3001))
    event = debugger.assign_value("N", "R0 + 1, LOOP")
    assert event == StopEvent("assignment", 0x3000, changes=changes)
    with pytest.raises(UsageError, match="R0 is a single word"):
        debugger.assign_value("R0", "1, 2")
    debugger.resume()
    assert debugger.evaluator.evaluate("[COUNT]") == 0x3002


def test_resume_from_entry(debugger):
    debugger.breakpoints.add_breakpoint(0x3000, "R1")
    assert debugger.resume_from_entry().kind == "halt"
    debugger.restart()
    debugger.breakpoints.add_breakpoint(0x3000)
    assert debugger.resume_from_entry().hits == (BreakpointHit(2),)


def test_restart_reloads_the_source(tmp_path):
    path = tmp_path / "p.asm"
    path.write_text(".ORIG x3000\nA HALT\nB .FILL 0\n.END")
    debugger = Debugger([path], RunConfig(presets=[("R3", [7])]))
    debugger.breakpoints.add_breakpoint("A")
    watchpoint = debugger.breakpoints.add_watchpoint("B")
    machine = debugger.machine
    path.write_text(".ORIG x3000\nFROB R1\n.END")
    with pytest.raises(Error):
        debugger.restart()
    assert debugger.machine is machine
    path.write_text(".ORIG x3000\nADD R3, R3, #1\nA HALT\n.END")
    assert [spec for spec, _ in debugger.restart()] == [watchpoint]
    assert debugger.resume()[:2] == ("breakpoint", 0x3001) and debugger.machine["R3"] == 8


@pytest.mark.parametrize(
    "move", ["step_into", "step_over", "step_out", "step_back", "resume", "resume_backward"]
)
def test_pending_cancellation_applies_to_one_move(debugger, move):
    debugger.breakpoints.add_breakpoint(STORE)
    debugger.resume()
    debugger.cancel_move()
    assert getattr(debugger, move)()[:2] == ("cancelled", STORE)
    assert getattr(debugger, move)().kind != "cancelled"


class SilentTerminal(BufferedConsole):
    live = True

    def read(self, wait):
        assert not wait, "a blocking read cannot be cancelled"
        return b""


@pytest.mark.parametrize("body", ["OUT; L BR L", "GETC; HALT"], ids=["running", "waiting"])
def test_cancel_from_another_thread(body):
    has_started, console = threading.Event(), SilentTerminal()
    debugger = create_debugger(body, console)
    console.write = lambda output: has_started.set()
    debugger.control.on_wait, debugger.control.limit = has_started.set, 10**11
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(debugger.resume)
        assert has_started.wait(60)
        debugger.cancel_move()
        assert future.result(60).kind == "cancelled"
    assert debugger.resume_backward()[:2] == ("start", 0x3000)


def test_cycles_in_both_directions():
    console, cycles = BufferedConsole(), []
    debugger = create_debugger("ADD R0, R0, #7; OUT; HALT", console, options=HARDWARE)
    state = debugger.machine.state
    assert debugger.step_cycles(3, cycles.append)[:2] == ("step", 0x3000)
    assert [cycle.signals["state"] for cycle in cycles] == [18, 33, 28]
    assert debugger.step_cycles(9999, cycles.append)[:2] == ("halt", 0x3002)
    for count in 1, 1, 40:
        number = state.cycles - count
        assert debugger.step_back_cycles(count).kind == "step" and state.cycles == number
        debugger.step_cycles(1, cycles.append)
        assert cycles[-1].number == number
        assert cycles[-1].signals["state"] == cycles[number].signals["state"]
        debugger.step_back_cycles()
    assert debugger.step_back_cycles(state.cycles)[:2] == ("step", 0x3000)
    assert debugger.step_back_cycles().kind == "start"
    assert console.output == b"\x07"


@pytest.mark.parametrize("move", ["step_into", "step_over", "step_back", "resume", "step_cycles"])
def test_count_must_be_positive(debugger, move):
    with pytest.raises(UsageError, match="`count`"):
        getattr(debugger, move)(0)
