"""The base of the engines that simulate clock cycles, and report signals to observers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from lc3hw.arguments import check_range
from lc3hw.extensions.extension_set import ExtensionSet
from lc3hw.sim.backends.simulator import Probe, Simulator
from lc3hw.sim.model.engine import Engine
from lc3hw.sim.model.state import State
from lc3hw.sim.model.trace_record import Column

MAX_LOGGED_CYCLES = 150_000  #: in one slice; the readers of a log are slower on a larger one

SIGNAL_BY_COLUMN = {
    Column.ADDRESS: "step.address",
    Column.WORD: "step.word",
    Column.INTERRUPT: "step.interrupt",
    **{Column[f"R{number}"]: f"R{number}" for number in range(8)},
    Column.PC: "PC",
    Column.PSR: "PSR",
    Column.SAVED_SSP: "Saved_SSP",
    Column.SAVED_USP: "Saved_USP",
    Column.STORE_COUNT: "store_count",
    Column.STORE_ADDRESS_0: "store_address_0",
    Column.STORE_VALUE_0: "store_data_0",
    Column.STORE_ADDRESS_1: "store_address_1",
    Column.STORE_VALUE_1: "store_data_1",
}
#: Samples a trace record after each step. A `Column` with no signal fails here, on import.
LOG_PROBE = Probe(tuple(SIGNAL_BY_COLUMN[column] for column in Column), when="between_steps")


#: Takes the first cycle of a batch, its cycle count, and a probe's rows, valid during the call.
type RowReceiver = Callable[[int, int, memoryview], None]


class Observer(NamedTuple):
    probe: Probe
    window: range
    receive: RowReceiver


class ClockedEngine(Engine):
    edition: int
    extensions: ExtensionSet
    widths: Mapping[str, int]  #: of every signal that `sampling` accepts
    observers: list[Observer]

    @contextmanager
    def sampling(
        self, probe: Probe, receive: RowReceiver, window: tuple[int, int] | None = None
    ) -> Iterator[None]:
        """Within the block, pass `receive` the rows of `probe` for the cycles in `window`."""
        first, last = (0, 1 << 62) if window is None else check_range("window", window)
        observer = Observer(probe, range(first, last + 1), receive)
        self.observers.append(observer)
        try:
            yield
        finally:
            self.observers.remove(observer)

    def run_cycles(
        self, simulator: Simulator, state: State, cycles: int, probes: list[Probe]
    ) -> tuple[int, list[memoryview]]:
        """Run up to `cycles`, stopping at the boundary of any window, and notify the observers.

        Return the number of cycles run, and the samples of each of `probes`.
        """
        first_cycle = state.cycles
        edges = [edge for _, window, _ in self.observers for edge in (window.start, window.stop)]
        cycles = min([cycles, *(edge - first_cycle for edge in edges if edge > first_cycle)])
        observers = [observer for observer in self.observers if first_cycle in observer.window]
        run = simulator.run(cycles, [*probes, *(observer.probe for observer in observers)])
        state.cycles += run.cycles
        for observer, rows in zip(observers, run.samples[len(probes) :], strict=True):
            if run.cycles:
                if not observer.probe.when:  # the last row is of a cycle that has not run yet
                    rows = rows[: len(rows) // (run.cycles + 1) * run.cycles]
                observer.receive(first_cycle, run.cycles, rows)
        return run.cycles, run.samples[: len(probes)]
