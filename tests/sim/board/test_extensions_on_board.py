"""Uploads to a simulated board that was built with extensions, or without them."""

from pathlib import Path

import pytest

from lc3hw import Machine, assemble
from lc3hw.errors import UsageError
from lc3hw.sim.board.session import BoardSession
from lc3hw.sim.runtime.console import BufferedConsole
from tests.hdl.fpga.bench import attach_connection, create_simulated_port

LEDS = Path(__file__).parents[3] / "examples/extensions/leds.py"
BOARD_EXTENSIONS = ("multiply", LEDS)


def run_on_board(connection, body, extensions, keys=b""):
    machine = Machine(assemble(f".ORIG x3000\n{body}\n.END"), extensions=extensions)
    session = BoardSession(connection, machine.state, machine.program, BufferedConsole(keys))
    session.start()
    return session.run_console_loop().kind, bytes(session.console.output)


@pytest.mark.parametrize("extensions", [["multiply"], ["multiply", LEDS]])
def test_a_board_runs_a_program_that_needs_some_of_its_extensions(monkeypatch, extensions):
    connection = attach_connection(monkeypatch, create_simulated_port(extensions=BOARD_EXTENSIONS))
    # The second upload finds other values in R6 and R7, which the extension words are XORed with.
    body = "AGAIN GETC\n.FILL xD022 ; MUL R0, R0, #2\nOUT\nNOT R6, R7\nBR AGAIN"
    for _ in range(2):
        assert run_on_board(connection, body, extensions, b"!#") == ("input", b"BF")


@pytest.mark.parametrize(
    ("board_extensions", "extensions"),
    [((), ["multiply"]), ((), [LEDS]), (BOARD_EXTENSIONS, ["multiply", "timer"])],
)
def test_a_program_that_needs_other_extensions_is_refused(
    monkeypatch, board_extensions, extensions
):
    connection = attach_connection(monkeypatch, create_simulated_port(extensions=board_extensions))
    assert run_on_board(connection, "NOT R6, R6\nNOT R7, R7\nHALT", []) == ("halt", b"")
    with pytest.raises(UsageError, match="the board was not built with the program's extensions"):
        run_on_board(connection, "HALT", extensions)
