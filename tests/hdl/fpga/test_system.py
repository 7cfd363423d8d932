"""The system at its pins, with a plain serial terminal on the line."""

import pytest

from lc3hw.hdl.fpga.protocol import KEY_QUEUE_DEPTH, Code
from lc3hw.sim.board.encoding import encode_codes
from tests.hdl.fpga.bench import BOOT_SECONDS, create_simulated_port
from tests.hdl.fpga.programs import EVERY_BYTE, create_state
from tests.hdl.fpga.simulated_serial_port import KEYS_LOST, RUNNING
from tests.sim.suite import assemble_program

#: Greets, then echoes. It halts at a zero, and after a 1 reads no more.
GREETER = assemble_program("""
        LD R0, SIGN
        ADD R1, R0, #1
        ST R1, SIGN
        OUT
AGAIN   GETC
        ADD R1, R0, #-1
        BRn DONE
DEAF    BRz DEAF
        OUT
        BR AGAIN
DONE    HALT
SIGN    .FILL x3E""")
STATE = create_state(GREETER)


@pytest.fixture
def port():
    port = create_simulated_port(STATE)
    assert port.read_after(BOOT_SECONDS) == b">"
    return port


def test_without_a_program_there_is_no_output_and_the_leds_are_off():
    port = create_simulated_port()
    port.write(b"keys" + encode_codes(Code.STATUS))
    assert port.read_after(BOOT_SECONDS) == b""
    assert not port.levels & (RUNNING | KEYS_LOST)


def test_output_is_unescaped_without_a_host(port):
    keys = EVERY_BYTE[2:]
    port.write(keys.replace(b"\xc1", b"\xc1\x80"))
    assert port.read_after(1) == keys
    assert port.levels & (RUNNING | KEYS_LOST) == RUNNING


def test_codes_are_ignored_until_a_reset(port):
    port.write(encode_codes(Code.STATUS, Code.REGISTERS, Code.READ, Code.MEMORY) + b"abcd")
    assert port.read_after(0.1) == b"abcd"


def test_the_button_reloads_the_boot_rom(port):
    port.write(b"\0stale")
    assert port.read_after(0.1) == b"" and not port.levels & RUNNING
    port.press_button()
    assert port.read_after(BOOT_SECONDS) == b">" and port.levels & RUNNING


def test_a_queue_overflow_sets_an_led_until_reset(port):
    port.write(b"\1" + b"k" * KEY_QUEUE_DEPTH)
    port.sleep(0.01)
    assert not port.levels & KEYS_LOST
    port.write(b"k")
    port.sleep(0.01)
    assert port.levels & KEYS_LOST
    port.press_button()
    assert not port.levels & KEYS_LOST
