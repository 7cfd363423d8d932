"""Both ways of writing a trace give the text of a naive formatter."""

import subprocess
import sys

import pytest

from lc3hw import Error, Machine, assemble, isa
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.engine import AdvanceResult
from lc3hw.sim.model.trace_record import iterate_steps
from lc3hw.sim.runtime import native_trace, trace
from lc3hw.sim.runtime.trace_format import TraceFormat
from tests.sim.model.test_extensions import NESTED
from tests.sim.random_programs import create_maze_state, create_noise_state, create_program_state
from tests.sim.soak import create_nested_interrupt_state
from tests.sim.suite import assemble_program

LOOP = "L ADD R0, R0, #1 ; 100% {0} \\ é😀 \x01\x1b[2J\u2028\nST R0, N\nOUT\nBR L\nN .BLKW 1"
ODD_NAME = "a\n%s\0\t.asm"


def format_naively(program, state, log):
    registers, psr, lines = state.registers, state.psr, []
    trace_format = TraceFormat(program, state.architecture)
    for step in iterate_steps(log):
        changes = [
            f"R{n}=x{new:04X}" for n, new in enumerate(step.registers) if new != registers[n]
        ]
        changes += [f"M[x{address:04X}]=x{word:04X}" for address, word in step.stores]
        if step.psr >> 3 != psr >> 3:
            changes.append(f"PSR=x{step.psr:04X}")
        elif step.psr != psr:
            changes.append(f"CC={isa.format_condition_codes(step.psr)}")
        registers, psr = step.registers, step.psr
        priority = psr >> 8 & 7 if step.interrupt else 0
        instruction = trace_format.format_instruction(step.address, step.word, priority)
        source = trace_format.format_source(step.address, priority)
        lines.append(f"{instruction} {' '.join(changes):<22} {source}".rstrip())
    return "\n".join(lines).split("\n")


def record_run(machine, keys="", limit=3000):
    state, results = machine.state.copy(), []
    machine.run(keys, limit=limit, record=True, listeners=[results.append])
    return machine.program, state, results


def check_trace(program, state, results):
    """Compare the trace with the naive one, and return the text of each write."""
    writes = []
    printer = trace.TracePrinter(program, state, writes.append)
    for result in AdvanceResult(), *results, AdvanceResult():
        printer(result)
    expected = format_naively(program, state, b"".join(result.log for result in results))
    assert "\n".join(writes).split("\n") == expected
    return writes


@pytest.fixture(params=["python", "switch", "native"])
def every_writer(request, monkeypatch):
    line_count = {"python": sys.maxsize, "switch": 700, "native": 0}[request.param]
    monkeypatch.setattr(trace, "WARM_UP_LINES", line_count)


@pytest.fixture
def native_writer(monkeypatch):
    monkeypatch.setattr(trace, "WARM_UP_LINES", 0)


@pytest.mark.parametrize(
    "create_state",
    [create_noise_state, create_program_state, create_maze_state, create_nested_interrupt_state],
)
def test_random_programs(create_state, every_writer):
    program = Machine(assemble_program(LOOP)).program
    for seed in range(4):
        state = create_state(seed, 2 + seed % 2, seed > 1)
        start, engine = state.copy(), Interpreter()
        results = [engine.advance(state, count, record=True) for count in (1, 500, 500)]
        check_trace(program, start, results)


def test_text_in_the_source_stays_text(every_writer):
    image = assemble_program(LOOP)
    image.lines = {address: line._replace(file=ODD_NAME) for address, line in image.lines.items()}
    text = "\n".join(check_trace(*record_run(Machine(image))))
    assert "a\n%s\\x00\t.asm:2: L ADD R0, R0, #1 ; 100% {0} \\ é😀 \\x01\\x1b[2J\n" in text


def test_interrupts_of_two_devices(every_writer):
    machine = Machine(assemble_program(NESTED), extensions=["timer"])
    text = "\n".join(check_trace(*record_run(machine, "k", 5000)))
    assert "  timer interrupt                 R6=x2FFC M[x2FFD]=x0402 M[x2FFC]=" in text


def test_python_formats_each_fragment_once(native_writer, monkeypatch):
    keys, create_fragment = [], native_trace.NativeTraceWriter._create_fragment
    monkeypatch.setattr(
        native_trace.NativeTraceWriter,
        "_create_fragment",
        lambda self, *key: keys.append(key) or create_fragment(self, *key),
    )
    check_trace(*record_run(Machine(assemble_program(LOOP)), limit=9000))
    assert 10 < len(keys) == len(set(keys)) < 100


def test_a_full_table_is_cleared(native_writer, monkeypatch):
    monkeypatch.setattr(native_trace, "MAX_FRAGMENT_COUNT", 100)
    check_trace(*record_run(Machine(assemble_program("ADD R0, R0, #1\n" * 400 + "HALT"))))


def test_long_lines_are_written_in_small_batches(native_writer, monkeypatch):
    monkeypatch.setattr(native_trace, "_FRAGMENTS_END", native_trace._FRAGMENTS + 1_000_000)
    image = assemble_program(f"ADD R0, R0, #1 ; {'x' * 90_000}\n" * 30 + "HALT")
    assert max(map(len, check_trace(*record_run(Machine(image))))) < 400_000


def test_a_line_that_cannot_fit_is_an_error(native_writer, monkeypatch):
    monkeypatch.setattr(native_trace, "_FRAGMENTS_END", native_trace._FRAGMENTS + 500)
    with pytest.raises(Error, match="a trace line is longer than"):
        check_trace(*record_run(Machine(assemble(f".ORIG x3000\nHALT ; {'x' * 600}\n.END"))))


def test_a_short_trace_does_not_load_wasmtime(tmp_path):
    (tmp_path / "p.asm").write_text(".ORIG x3000\nL BR L\n.END")
    command = [sys.executable, "-X", "importtime", "-m", "lc3hw", "run", "p.asm", "--trace"]
    stderr = subprocess.run(
        [*command, "--limit", "5000"], cwd=tmp_path, input=b"", capture_output=True
    ).stderr
    assert stderr.count(b"BR L\n") == 5000 and b"wasmtime" not in stderr
