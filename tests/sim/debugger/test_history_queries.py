import pytest

from lc3hw import assemble
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.debugger import Debugger

SOURCE = """
        .ORIG x3000
        LD R1, COUNT
LOOP    LD R0, LETTER
        OUT
STORE   ST R1, LAST
        ADD R1, R1, #-1
        BRp LOOP
        HALT
COUNT   .FILL 3000
LETTER  .FILL 'a'
LAST    .FILL 0
        .END
"""


@pytest.fixture
def debugger():
    debugger = Debugger([assemble(SOURCE)])
    assert debugger.resume().kind == "halt"
    return debugger


def test_output_count_follows_moves_in_both_directions(debugger):
    assert debugger.output_count == 3000
    debugger.step_back(5 * 1000)
    assert debugger.output_count == 2000
    debugger.step_into(2)
    assert debugger.output_count == 2001
    debugger.resume_backward()
    assert debugger.output_count == 0


def test_last_write_is_found_without_a_move(debugger):
    before = debugger.machine.state.copy()
    assert debugger.find_last_write("LAST") == (0x3009, 2, 1, 0x3003)
    assert debugger.find_last_write("R1") == ("R1", 1, 0, 0x3004)
    assert debugger.find_last_write("COUNT") is None
    with pytest.raises(UsageError, match="no instruction has written COUNT"):
        debugger.return_to_last_write("COUNT")
    assert debugger.machine.state == before


def test_return_to_last_write_passes_breakpoints(debugger):
    debugger.breakpoints.add_breakpoint("STORE+1")
    assert debugger.return_to_last_write("LAST").address == 0x3003
    assert debugger.machine["LAST"] == 2


def test_previous_state(debugger):
    assert debugger.find_previous_state().pc == 0x3005
    assert debugger.machine["PC"] == 0x3006
    debugger.restart()
    assert debugger.find_previous_state() is None
