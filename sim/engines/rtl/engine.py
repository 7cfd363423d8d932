"""The engine that runs a `State` on the Amaranth design, under either simulator."""

import sys
import threading
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple, Self

from lc3hw import isa
from lc3hw.arguments import check_choice, check_type, create_argument_error
from lc3hw.errors import UsageError
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.hdl.control.word import FETCH, Micro, Microcode
from lc3hw.hdl.extension import Extensions, describe_hardware
from lc3hw.hdl.extension_check import check_extension_hardware
from lc3hw.hdl.ram import check_latency
from lc3hw.sim.backends.amaranth_simulator import AmaranthSimulator
from lc3hw.sim.backends.simulator import MemoryWord, Probe, Simulator
from lc3hw.sim.engines.rtl import state_transfer
from lc3hw.sim.engines.rtl.sampling import LOG_PROBE, MAX_LOGGED_CYCLES, ClockedEngine
from lc3hw.sim.engines.rtl.signals import (
    get_added_registers,
    get_observable_signals,
    get_signals_by_module,
)
from lc3hw.sim.engines.rtl.testbench import COUNT_BITS, Testbench, get_step_cycle_limit
from lc3hw.sim.model.architecture import get_architecture
from lc3hw.sim.model.engine import NO_MARKS, AdvanceResult, EngineError, Snapshot
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_condition import StopCondition
lazy from lc3hw.sim.backends.netlist.simulator import CompiledSimulator

SIMULATORS = ("amaranth", "compiled")


class StuckMicrocodeError(EngineError):
    """The control unit did not return to state 18 within the step's cycle limit."""

    def __init__(self, states: Sequence[int], address: int, limit: int) -> None:
        self.states = states  #: the loop, in order
        self.address = address  #: of the instruction
        super().__init__(
            f"the microcode never returns to fetch (state {FETCH}): after {limit:,} cycles of the "
            f"instruction at x{address:04X}, it still loops through "
            f"{'state' if len(states) == 1 else 'states'} {', '.join(map(str, states))}"
        )


class SignalTrace(NamedTuple):
    """Consecutive cycles. Each value is the one before the clock edge that ends its cycle."""

    first: int  #: cycles are numbered from 0
    cycles: int
    columns: dict[str, array[int]]  #: by signal, a value for each cycle


class SimulationModel(NamedTuple):
    """An elaborated test bench in a simulator. Engines with the same parameters share one."""

    simulator: Simulator
    reset_values: Any
    widths: Mapping[str, int]  #: by signal, the test bench's included
    observable_names: Sequence[str]
    names_by_module: Mapping[str, Sequence[str]]
    lock: threading.RLock


@lru_cache(maxsize=16)
def build_model(
    edition: int,
    simulator_name: str,
    latency: int,
    rows: tuple[tuple[int, Micro], ...],
    extensions: ExtensionSet = NO_EXTENSIONS,
) -> SimulationModel:
    check_extension_hardware(edition, dict(rows), extensions)
    testbench = Testbench(edition, latency, dict(rows), extensions)
    state_transfer.check_variable_registers(
        get_architecture(edition, extensions=extensions).variables, testbench.registers
    )
    simulator_class = CompiledSimulator if simulator_name == "compiled" else AmaranthSimulator
    design, computer = testbench.create_design(), testbench.computer
    simulator = simulator_class(design)
    widths = {
        name: 16 if isinstance(signal, MemoryWord) else len(signal)
        for name, signal in design.signals.items()
    }
    return SimulationModel(
        simulator,
        simulator.save(),
        widths,
        list(get_observable_signals(computer)),
        {module: list(signals) for module, signals in get_signals_by_module(computer).items()},
        threading.RLock(),
    )


class HardwareEngine(ClockedEngine):
    """An `Engine` that can also run one cycle at a time, and reports signals to observers.

    Registers that a `State` does not hold, such as MAR and the control state, persist for as long
    as each call passes the same `State` object.
    """

    def __init__(
        self,
        edition: int = 3,
        simulator: str = "amaranth",
        *,
        memory_latency: int = 1,
        microcode: Microcode | None = None,
        extensions: Extensions = (),
    ) -> None:
        edition = check_choice("edition", edition, isa.EDITIONS)
        check_choice("simulator", simulator, SIMULATORS)
        memory_latency = check_latency(memory_latency)
        added = describe_hardware(edition, extensions)
        self.edition = edition
        self.extensions = added.extensions
        self.control_fields = added.control_fields
        self.memory_latency = memory_latency
        self.microcode = added.resolve_microcode(microcode)
        #: The names of the extensions' registers that can be observed
        self.added_registers = tuple(get_added_registers(added))
        self._model = build_model(
            edition, simulator, memory_latency, tuple(self.microcode.items()), added.extensions
        )
        self.widths = widths = self._model.widths  #: of every signal that `sampling` accepts
        #: By each signal that `observing` accepts, its width
        self.signals = {n: widths[n] for n in self._model.observable_names if widths[n] <= 16}
        self.names_by_module = self._model.names_by_module
        self.observers = []
        self.discard_partial_step()

    def fork(self) -> Self:
        """Return an engine that continues from this one's registers, with no observers."""
        forked_engine = copy(self)
        forked_engine.observers = []
        return forked_engine

    def restore(self, state: State, snapshot: Snapshot) -> None:
        super().restore(state, snapshot)
        if self.mid_instruction:
            self.discard_partial_step()

    def discard_partial_step(self) -> None:
        """Discard a partly executed step, so that the next cycle is a fetch."""
        self.control_state = FETCH  #: of the next cycle
        self._state: State | None = None
        self._register_values: Any = self._model.reset_values

    @property
    def mid_instruction(self) -> bool:
        return self.control_state != FETCH

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        """See `Engine`. After `cycle`, the first step is the remainder of the current one."""
        if not state.running and not (state is self._state and self.mid_instruction):
            return AdvanceResult()
        logs: list[bytes] = []
        probes = [LOG_PROBE] if record else []
        with self._use_simulator(state, marks) as simulator:
            simulator.set_values({"limit": min(instructions, 1 << COUNT_BITS - 1)})
            batch = min(simulator.cycles_per_batch, MAX_LOGGED_CYCLES if record else sys.maxsize)
            while True:
                cycle_count, samples = self.run_cycles(simulator, state, batch, probes)
                logs += map(bytes, samples)
                (retired,) = simulator.get_values(["retired"])
                if retired or not cycle_count:
                    break
                simulator.set_values({"limit": 0})  # the batch is over: only finish this step
            if not retired:
                raise self._create_stuck_error(state)
            watch_hit, watch_address = simulator.get_values(["watch_hit", "watch_address"])
        return AdvanceResult(b"".join(logs), watch_address if watch_hit else None)

    def cycle(self, state: State) -> dict[str, int]:
        """Run one clock cycle, and return the value of every signal during that cycle."""
        check_type("state", state, State, "a State")
        names = tuple(self.signals)
        with self._use_simulator(state, NO_MARKS) as simulator:
            simulator.set_values({"step_cycles": 0})  # the step timeout does not apply
            # LOG_PROBE keeps the write report current, in case `advance` logs this step later.
            _, (rows, _) = self.run_cycles(simulator, state, 1, [Probe(names), LOG_PROBE])
            return dict(zip(names, rows, strict=False))

    def set_registers(self, state: State, values: Mapping[str, int]) -> None:
        """Assign registers that `state` does not hold, such as MAR, for its next cycle."""
        with self._use_simulator(state, NO_MARKS) as simulator:
            simulator.set_values(values)

    @contextmanager
    def observing(
        self,
        names: Iterable[str],
        receive: Callable[[SignalTrace], None],
        window: tuple[int, int] | None = None,
    ) -> Iterator[None]:
        """Within the block, pass `receive` the signals `names` for the cycles in `window`."""
        check_type("names", names, Iterable, "a list of signal names")
        if not callable(receive):
            raise create_argument_error("receive", receive, "a function")
        names = tuple(names)
        for name in names:
            if name not in self.signals:
                raise UsageError(f"the hardware has no signal named {name!r}")

        def receive_rows(first_cycle: int, cycle_count: int, rows: memoryview) -> None:
            words = array("H", bytes(rows))
            columns = {name: words[index :: len(names)] for index, name in enumerate(names)}
            receive(SignalTrace(first_cycle, cycle_count, columns))

        with self.sampling(Probe(names), receive_rows, window):
            yield

    @contextmanager
    def _use_simulator(self, state: State, marks: bytes) -> Iterator[Simulator]:
        """Copy `state` into the simulator, and back afterwards unless the run is interrupted."""
        if state.edition != self.edition:
            raise create_argument_error("state.edition", state.edition, str(self.edition))
        if (extensions := state.architecture.extensions) is not self.extensions:
            raise UsageError(
                f"the state has the extensions {list(extensions.names)}, "
                f"but the hardware has {list(self.extensions.names)}"
            )
        if state is not self._state:
            self.discard_partial_step()
        simulator, cycles = self._model.simulator, state.cycles
        with self._model.lock:
            simulator.restore(self._register_values)
            state_transfer.load_state(state, simulator)
            simulator.get_memory("marks")[:] = marks
            simulator.set_values({"retired": 0})
            if not self.mid_instruction:
                simulator.set_values({"is_last_step": 0, "watch_hit": 0})
            try:
                yield simulator
            except StuckMicrocodeError:
                self._store_state(state)
                raise
            except BaseException:
                state.cycles = cycles
                raise
            self._store_state(state)

    def _store_state(self, state: State) -> None:
        simulator = self._model.simulator
        state_transfer.store_state(simulator, state)
        (self.control_state,) = simulator.get_values(["state"])
        self._state, self._register_values = state, simulator.save()

    def _create_stuck_error(self, state: State) -> StuckMicrocodeError:
        simulator = self._model.simulator
        (address,) = simulator.get_values(["step.address"])
        simulator.set_values({"step_cycles": 0})
        _, (states,) = self.run_cycles(
            simulator, state, 200 + 16 * self.memory_latency, [Probe(("state",))]
        )
        loop = list(dict.fromkeys(states))
        lowest = loop.index(min(loop))
        return StuckMicrocodeError(
            loop[lowest:] + loop[:lowest], address, get_step_cycle_limit(self.memory_latency)
        )
