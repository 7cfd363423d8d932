"""Runs a machine on the hardware, and keeps the page's signals for a window of cycles."""

import sys
from array import array
from bisect import bisect_left
from typing import NamedTuple

from lc3hw.errors import Error, UsageError
from lc3hw.sim.engines.rtl.engine import HardwareEngine, SignalTrace, StuckMicrocodeError
from lc3hw.sim.engines.rtl.signals import REGISTER_FILE
from lc3hw.sim.model.engine import NO_MARKS, AdvanceResult, Engine
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.console import BufferedConsole, Console
from lc3hw.sim.runtime.driver import Driver
from lc3hw.sim.runtime.machine import Machine, require

DEFAULT_CYCLES = 100_000
MAX_CYCLES = 1_000_000
MAX_EARLIER_OUTPUT = 4096  #: bytes kept of what was printed before the window
SLICE_LENGTH = 25  #: instructions; small, so that an input-wait loop does not fill the window

#: The signals on the page. The control word is not among them: it is looked up by state.
PAGE_SIGNALS = (
    *("state", "next_state", "BUS", *REGISTER_FILE, "PC", "IR", "MAR", "MDR", "PSR", "BEN", "ACV"),
    *("Saved_SSP", "Saved_USP", "Table", "Vector", "DR", "SR1", "SR1.out", "SR2.out", "ALU.out"),
    *("SR2MUX.out", "ADDR1MUX.out", "ADDR2MUX.out", "ADDER.out", "MARMUX.out", "PCMUX.out"),
    *("SPMUX.out", "INMUX.out", "R", "INT", "KBSR", "KBDR", "DSR", "MCR.run", "step.fetched"),
)
#: Observed too, for the page's output and steps
OTHER_SIGNALS = ("LD.DDR", "step.address", "step.word", "step.interrupt")


def get_page_signals(hardware: HardwareEngine) -> tuple[str, ...]:
    return (*PAGE_SIGNALS, *hardware.added_registers)


class SignalRecording(NamedTuple):
    machine: Machine
    hardware: HardwareEngine
    first: int  #: the number of the first cycle
    length: int
    #: By signal. They extend past `length`, to the end of the instruction in progress.
    columns: dict[str, array[int]]
    output: bytes  #: printed up to the end of the window
    output_cycles: list[int]  #: for each byte printed within it, the cycle, counted from `first`
    stop: StopReason | None  #: how the run ended, unless the window closed first

    @property
    def summary(self) -> str:
        cycles = f"cycles {self.first:,} to {self.first + self.length - 1:,}"
        if self.stop is None:
            return f"{cycles}: cut after {self.length:,} cycles, while the program was running"
        return f"{cycles}: {self.stop.cause} at x{self.stop.address:04X}"


class SignalRecorder(Engine):
    """Wraps a `Driver`'s engine and console, to collect signals and output."""

    def __init__(self, engine: Engine, hardware: HardwareEngine, keys: Console, first: int) -> None:
        self.engine, self.hardware = engine, hardware
        self.keys = keys
        self.first = first
        self.live = self.ended = False
        self.output = bytearray()
        self.columns = {name: array("H") for name in (*get_page_signals(hardware), *OTHER_SIGNALS)}

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        max_instruction_cycles = 16 + 5 * self.hardware.memory_latency
        before_window = (self.first - state.cycles) // max_instruction_cycles
        instructions = min(instructions, max(before_window, SLICE_LENGTH))
        return self.engine.advance(state, instructions, marks=marks, record=record)

    def append_trace(self, trace: SignalTrace) -> None:
        for name, values in trace.columns.items():
            self.columns[name] += values

    def read(self, wait: bool) -> bytes:
        keys = self.keys.read(wait)
        self.ended = self.keys.ended
        return keys

    def write(self, output: bytes) -> None:
        self.output += output
        del self.output[: -2 * MAX_CYCLES]  # output before the window is unbounded


def record_run(
    machine: Machine,
    keys: bytes | Console = b"",
    *,
    first: int = 0,
    last: int | None = None,
    limit: int | None = None,
) -> SignalRecording:
    """Run until cycle `last` is past, the program stops, or it has run `limit` instructions."""
    hardware, state = machine.hardware, machine.state
    if hardware is None:
        raise UsageError("a recording needs a hardware engine")
    first = max(first, state.cycles)
    length = DEFAULT_CYCLES if last is None else last + 1 - first
    require(0 < length <= MAX_CYCLES, f"a page holds 1 to {MAX_CYCLES:,} cycles, not {length:,}")

    recorder = SignalRecorder(
        machine.engine, hardware, BufferedConsole(keys) if isinstance(keys, bytes) else keys, first
    )
    driver = Driver(recorder, state, machine.program, recorder)

    def stop_when_full(_: AdvanceResult) -> None:
        driver.cancelled = state.cycles >= first + length

    with hardware.observing(recorder.columns, recorder.append_trace, (first, sys.maxsize)):
        try:
            stop = driver.run(limit, listeners=[stop_when_full])
        except StuckMicrocodeError as error:  # keep the recording, for debugging the microcode
            driver.flush_output()
            loop = ", ".join(map(str, error.states))
            cause = f"the microcode never returns to fetch, but loops through {loop},"
            stop = StopReason("exception", cause, error.address)

    recorded_count = len(recorder.columns["state"])
    if not recorded_count:
        raise Error(
            f"there is no cycle {first:,} to record: the run ended after {state.cycles:,} cycles "
            f"({stop.cause} at x{stop.address:04X})"
        )
    write_cycles = [index for index, load in enumerate(recorder.columns["LD.DDR"]) if load]
    window_write_cycles = write_cycles[: bisect_left(write_cycles, length)]
    start = len(recorder.output) - len(write_cycles)
    output = bytes(
        recorder.output[max(start - MAX_EARLIER_OUTPUT, 0) : start + len(window_write_cycles)]
    )
    is_truncated = recorded_count > length or stop.kind == "cancelled"
    length = min(length, recorded_count)
    return SignalRecording(
        machine,
        hardware,
        first,
        length,
        recorder.columns,
        output,
        window_write_cycles,
        None if is_truncated else stop,
    )
