"""The real host code against the system's pins."""

import pytest

from lc3hw import Machine, assemble
from lc3hw.errors import Error, UsageError
from lc3hw.hdl.fpga.protocol import KEY_QUEUE_DEPTH, OUTPUT_CREDITS, Code
from lc3hw.sim.board import serial_connection
from lc3hw.sim.board.encoding import encode_codes
from lc3hw.sim.board.session import BoardSession
from lc3hw.sim.model.trace_record import get_recorded_registers
from lc3hw.sim.runtime.console import BufferedConsole
from lc3hw.sim.runtime.machine import Result
from tests.hdl.fpga.bench import attach_connection, create_simulated_port
from tests.hdl.fpga.programs import ECHO, EVERY_BYTE, HELLO, POLLING_ECHO
from tests.hdl.fpga.simulated_serial_port import KEYS_LOST, RUNNING
from tests.sim.suite import CASES, assemble_program

CHATTER = assemble_program("LD R0, C\nAGAIN OUT\nBR AGAIN\nC .FILL xC1")
WITH_INTERRUPTS = "LD R0, ON\nSTI R0, KBSR\n{}\nON .FILL x4000\nKBSR .FILL xFE00\nFLAG .FILL 0"


@pytest.fixture
def connection(monkeypatch):
    return attach_connection(monkeypatch, create_simulated_port())


def create_session(connection, machine, keys=b""):
    return BoardSession(connection, machine.state, machine.program, BufferedConsole(keys))


def start_program(connection, image, **options):
    machine = Machine(image, **options)
    create_session(connection, machine).start()
    return machine


def run_program(connection, image, keys=b"", **options):
    return run_machine(connection, Machine(image, **options), keys)


def run_machine(connection, machine, keys):
    session = create_session(connection, machine, keys)
    session.start()
    return Result(machine, session.run_console_loop(), bytes(session.console.output))


def test_an_interrupt_driven_echo_returns_every_byte(connection):
    keys = EVERY_BYTE + b"\xc1\xc1\x81\xc1\x89\xc1\x80\xc1"
    result = run_program(connection, ECHO, keys)
    assert (result.stop, result.output) == ("input", keys)
    assert result.message == Machine(ECHO).run(keys).message


def test_a_slow_reader_loses_no_keys(connection):
    slow = "AGAIN GETC\nOUT\nADD R1, R2, #15\nWAIT ADD R1, R1, #-1\nBRp WAIT\nBR AGAIN"
    keys = bytes(n % 251 for n in range(2 * KEY_QUEUE_DEPTH + 50))
    assert run_program(connection, assemble_program(slow), keys).output == keys
    assert not connection.port.levels & KEYS_LOST


def test_output_pauses_without_credits_until_release(connection):
    start_program(connection, CHATTER)
    connection.port.sleep(12)
    assert len(connection.output) + connection.port.in_waiting // 2 == pytest.approx(
        OUTPUT_CREDITS, abs=3
    )
    connection.get_status()
    assert set(connection.output) == {0xC1}
    connection.send(encode_codes(Code.RELEASE))
    assert connection.port.read_after(12).endswith(b"\xc1" * (OUTPUT_CREDITS + 50))


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("ADD R1, R1, #-3\nHALT", {}),
        ("ADD R1, R1, #1\n.FILL xD000", {}),
        ("LDI R1, A\nHALT\nA .FILL x2000", {"protect": True}),
        ("STR R0, R6, #-2", {}),
    ],
)
def test_a_run_ends_as_it_does_in_the_simulator(connection, body, options):
    result, expected = (
        run_program(connection, assemble_program(body), **options),
        Machine(assemble_program(body), **options).run(),
    )
    assert (result.stop, result.message) == (expected.stop, expected.message)
    assert result.registers == expected.registers


@pytest.mark.parametrize(
    ("body", "stop"),
    [
        ("AGAIN LDI R1, KBSR\nADD R2, R2, #1\nBR AGAIN", "input"),
        ("AGAIN LD R1, FLAG\nST R1, FLAG\nBRz AGAIN", "input"),
        (
            "L LD R1, FLAG\nADD R1, R1, #15\nST R1, FLAG\nBRn E\nAND R1, R1, #0\nBR L\nE HALT",
            "halt",
        ),
    ],
    ids=["counts its polls", "changes nothing", "counts in memory"],
)
def test_input_wait_detection(connection, body, stop):
    assert run_program(connection, assemble_program(WITH_INTERRUPTS.format(body))).stop == stop


def test_a_polling_loop_with_a_timeout_is_not_cut_short(connection):
    body = "LD R1, N\nL LDI R0, KBSR\nADD R1, R1, #-1\nBRp L\nHALT\nN .FILL #5000\nKBSR .FILL xFE00"
    assert run_program(connection, assemble_program(body)).stop == "halt"


@pytest.mark.slow
def test_the_backstop_ends_a_run_whose_state_does_not_recur(connection):
    body = "L LDI R0, S\nADD R1, R1, #1\nBRnp L\nADD R2, R2, #1\nBR L\nS .FILL xFE00"
    result = run_program(connection, assemble_program(body))
    assert result.stop == "input" and "billion" in result.message


def test_an_upload_clears_the_previous_state(connection):
    start_program(connection, assemble_program(WITH_INTERRUPTS.format("SPIN BR SPIN")))
    overwriting_program = (
        "ADD R1, R1, #-1\nSTR R1, R2, #-1\nSTR R1, R2, #0\nST R1, #200\nGETC\nSPIN BR SPIN"
    )
    start_program(connection, assemble_program(overwriting_program))
    connection.get_status(b"stale")
    start_program(connection, HELLO, protect=True)

    spinner = assemble(".ORIG x1000\nSPIN BR SPIN\n.END", "spin.asm")
    state = start_program(connection, spinner).state
    status = connection.get_status()
    assert (status.keys, status.key_interrupts, status.halted, connection.output) == (0, 0, 0, b"")
    assert list(connection.read_registers()[:12]) == get_recorded_registers(state)
    assert connection.port.pins.ram.tobytes() == state.memory.tobytes()
    assert (
        run_program(connection, assemble_program("LDI R1, A\nHALT\nA .FILL xFE02")).registers["R1"]
        == 0
    )


@pytest.mark.parametrize(
    "previous_program", [CHATTER, POLLING_ECHO, HELLO], ids=["runs", "waits", "halts"]
)
@pytest.mark.parametrize("last_code", [Code.RELEASE, Code.STATUS, Code.REGISTERS, Code.READ])
def test_an_upload_succeeds_after_any_command(connection, previous_program, last_code):
    start_program(connection, previous_program)
    connection.send(encode_codes(last_code))
    connection.port.sleep(0.1)
    assert (
        run_program(serial_connection.SerialConnection(connection.port), HELLO).output == b"hello"
    )


@pytest.mark.parametrize("length", [1, 2, 7, 27, 28, 29, 501, -5, -1])
def test_a_cut_off_upload_never_starts_and_can_be_retried(connection, length):
    connection.port.corrupt = lambda data: data[:length] if len(data) > 100 else data
    with pytest.raises(Error, match="was cut off|failed its checksum"):
        start_program(connection, HELLO)
    assert not connection.port.levels & RUNNING
    connection.port.corrupt = bytes
    assert run_program(connection, HELLO).output == b"hello"


def flip_bit(offset):
    return lambda data: data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


@pytest.mark.parametrize(
    "corrupt",
    [flip_bit(1), flip_bit(18), flip_bit(700), flip_bit(-3), lambda data: data[:40] + data[42:]],
)
def test_a_damaged_upload_never_starts_and_can_be_retried(connection, corrupt):
    connection.port.corrupt = lambda data: corrupt(data) if len(data) > 100 else data
    with pytest.raises(Error, match="was damaged, and failed its checksum: retry"):
        start_program(connection, HELLO)
    assert not connection.port.levels & RUNNING
    connection.port.corrupt = bytes
    assert run_program(connection, HELLO).output == b"hello"


def test_a_running_program_cannot_be_overwritten_by_noise(connection):
    machine = start_program(connection, POLLING_ECHO)
    connection.send(encode_codes(Code.MEMORY) + b"\x30\x00\xf0\x25")
    connection.get_status()
    session = create_session(connection, machine, b"ok")
    assert session.run_console_loop().kind == "input" and session.console.output == b"ok"


@pytest.mark.parametrize(
    ("event", "expected_message"),
    [
        (lambda port: port.press_button(), "has stopped answering: was it reset?"),
        (lambda port: port.write(encode_codes(Code.RESET)), "the board on SIM0 was reset"),
    ],
)
def test_a_reset_during_a_run_is_reported(connection, event, expected_message):
    machine = start_program(connection, POLLING_ECHO)
    event(connection.port)
    with pytest.raises(Error, match=expected_message):
        create_session(connection, machine).run_console_loop()


def test_piped_keys_are_ready_for_the_first_instruction(connection):
    assert (
        run_program(
            connection, assemble_program("LDI R1, A\nHALT\nA .FILL xFE02"), b"\xc1"
        ).registers["R1"]
        == 0xC1
    )


def test_the_editions_must_agree(connection):
    with pytest.raises(UsageError, match="built for edition 3: use --edition 3"):
        start_program(connection, HELLO, edition=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [case for case in CASES if case.stop != "limit" and not case.key_delay], ids=str
)
def test_the_suite_of_programs(case, monkeypatch):
    connection, machine = (
        attach_connection(monkeypatch, create_simulated_port(edition=case.edition)),
        case.create_machine(),
    )
    result = run_machine(connection, machine, case.keys)
    assert (result.stop, result.output.decode("latin-1")) == (case.stop, case.stdout)
    assert case.expected_message in result.message
    expected = case.registers | case.memory
    assert {location: machine[location] for location in expected} == expected
