"""The engine that runs a `State` on a Verilog core."""

import struct
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.errors import Error
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.sim.backends.simulator import Probe, count_words
from lc3hw.sim.engines.core.core_file import REGISTER_FILE
from lc3hw.sim.engines.core.model import CoreModel, SavedRegisters
from lc3hw.sim.engines.core.testbench import VARIABLE_WIDTHS
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.engines.rtl.sampling import LOG_PROBE, MAX_LOGGED_CYCLES, ClockedEngine
from lc3hw.sim.model import bus
from lc3hw.sim.model.engine import NO_MARKS, AdvanceResult, EngineError, Snapshot
from lc3hw.sim.model.state import MAX_DEADLINE, State
from lc3hw.sim.model.stop_condition import StopCondition

CYCLES_PER_SLICE = 5_000_000
DEVICE_ACCESS_CYCLES = 3000  #: that take as long to simulate as one access to a device
HANG_SAMPLE_CYCLES = 200
JMP_R0 = isa.OPCODE.encode(isa.Opcode.JMP)
PSR_VARIABLES = ("user", "priority", "cc")
CYCLE_COUNT_PROBE = Probe(("step_cycles",), when="between_steps")
STORE_PROBE = Probe(("store.address", "store.data", "cycle"), when="store.enable")


class HungCoreError(EngineError):
    """An instruction has not ended within `max_cycles`."""


class CoreContext(NamedTuple):
    """What the core holds between two slices, and what of that a `State` shows."""

    saved: SavedRegisters
    variables: Mapping[str, int]
    next_word: int | None  #: at PC, which the core may have fetched. None within an instruction.


def get_variables(state: State) -> dict[str, int]:
    names = (name for name in VARIABLE_WIDTHS if name not in REGISTER_FILE)
    registers = dict(zip(REGISTER_FILE, state.registers, strict=True))
    return registers | {name: getattr(state, name) for name in names}


def set_variables(state: State, values: Mapping[str, int]) -> None:
    state.registers[:] = (values[name] for name in REGISTER_FILE)
    for name in VARIABLE_WIDTHS.keys() - REGISTER_FILE:
        setattr(state, name, values[name])


class CoreEngine(ClockedEngine):
    def __init__(
        self, model: CoreModel, extensions: ExtensionSet = NO_EXTENSIONS, latency: int | None = None
    ) -> None:
        """`latency` replaces that of a memory which signals ready."""
        self.model, self.core, self.extensions = model, model.core, extensions
        self.edition, self.widths = model.core.edition, model.widths
        self.latency = latency or model.testbench.memory.latency
        self.observers = []
        self._context: CoreContext | None = None
        self._devices = Interpreter()
        self._reads = [f"read{n}." for n in range(len(model.testbench.memory.device_reads))]
        names = [*VARIABLE_WIDTHS, "boundary", "is_slice_end"]
        names += (f"store.{name}" for name in ("is_request", "address", "data"))
        names += (read + name for read in self._reads for name in ("is_request", "address"))
        self._status_probe = Probe(tuple(names), when="stop")
        self._status: dict[Any, int] = {}  #: at the last stop
        self._samples: list[bytearray] = []

    @property
    def mid_instruction(self) -> bool:
        return self._context is not None and self._context.next_word is None

    def take_snapshot(self, state: State) -> Snapshot:
        return Snapshot(state.copy(), self._context)

    def restore(self, state: State, snapshot: Snapshot) -> None:
        super().restore(state, snapshot)
        self._context = snapshot.engine_data

    def advance(
        self,
        state: State,
        instructions: int,
        *,
        marks: bytes = NO_MARKS,
        record: bool = False,
        condition: StopCondition | None = None,
    ) -> AdvanceResult:
        if not state.running and not self.mid_instruction:
            return AdvanceResult()
        probes = [LOG_PROBE] if record else []
        with self._use_core(state, marks, min(instructions, MAX_DEADLINE)):
            is_slow = record or bool(self.observers)
            cycle_count = MAX_LOGGED_CYCLES if is_slow else CYCLES_PER_SLICE
            self._run_to_slice_end(
                state, min(cycle_count, instructions * self.core.max_cycles), probes
            )
            (watched,) = self.model.simulator.get_values(["watched"])
        return AdvanceResult(b"".join(self._samples), watched & isa.WORD if watched else None)

    def cycle(self, state: State) -> dict[str, int]:
        """Run one clock cycle. Return the core's registers before it, and with `next.` after it."""
        names = [*self.model.cycle_signals, "store.enable", "store.address", "store.data"]
        with self._use_core(state, NO_MARKS, MAX_DEADLINE):
            values = self.sample_signals(names)
            self._run_core(state, 1, [])
            self._status = self.sample_signals(self._status_probe.names)
            return values | {f"next.{n}": value for n, value in self.sample_signals(names).items()}

    def reset(self, state: State) -> None:
        """Start the core with the memory of `state`, which takes the registers that it then has."""
        with self._use_simulator(state, NO_MARKS):
            self._reset_core(state)
            named_variables = self.model.testbench.named_variables
            set_variables(
                state, get_variables(state) | {n: self._status[n] for n in named_variables}
            )
            self._save_context(state)

    def iterate_writes(
        self, state: State, cycle_count: int
    ) -> Generator[list[tuple[int, int, int]]]:
        """Reset the core. After every `cycle_count`, yield each write's address, data and cycle.

        This needs no registers and no boundary. The model is held until the generator is closed.
        """
        with self._use_simulator(state, NO_MARKS):
            self._reset_core(state)
            self._load_devices(state, MAX_DEADLINE)
            while True:
                self._samples = [rows := bytearray()]
                end = state.cycles + cycle_count
                while state.cycles < end:  # a boundary may end the slice, to sample interrupts
                    self.model.simulator.set_values({"limit": MAX_DEADLINE})
                    self._run_core(state, end - state.cycles, [STORE_PROBE])
                yield list(struct.iter_unpack("<HHI", rows))

    # Between a `State` and the simulator

    @contextmanager
    def _use_simulator(self, state: State, marks: bytes) -> Iterator[None]:
        with self.model.lock:
            needs_every_signal = any(not observer.probe.when for observer in self.observers)
            simulator = self.model.select_simulator(is_fast=not needs_every_signal)
            simulator.get_memory("ram")[:] = memoryview(state.memory)
            simulator.get_memory("marks")[:] = marks
            yield

    @contextmanager
    def _use_core(self, state: State, marks: bytes, limit: int) -> Iterator[None]:
        """Load `state`, and store it afterwards unless the run is interrupted."""
        with self._use_simulator(state, marks):
            self._load_registers(state)
            self._load_devices(state, limit)
            cycles = state.cycles
            try:
                yield
            except EngineError:
                self._store_state(state)
                raise
            except BaseException:
                state.cycles = cycles
                raise
            self._store_state(state)

    def _load_registers(self, state: State) -> None:
        context = self._context
        if (
            context
            and context.variables["pc"] == state.pc
            and context.next_word in (None, state.memory[state.pc])
        ):
            self.model.restore_registers(context.saved)
            old_values = context.variables
        else:
            self._restart_at(state)
            old_values = self._status
        for name, value in get_variables(state).items():
            if value != old_values[name]:
                self.model.set_variable(name, value)

    def _restart_at(self, state: State) -> None:
        """Reset the core and have it jump to PC, since it may have begun its next fetch."""
        ram, start = self.model.simulator.get_memory("ram"), self.core.start
        needs_jump = state.pc != start and "JMP" not in self.core.skip_opcodes
        if needs_jump:
            ram[start] = JMP_R0
        self._reset_core(state)
        if needs_jump:
            self.model.set_variable("R0", state.pc)
            self._run_unobserved(state, is_resumed=True)
            ram[start] = state.memory[start]
            if self._status["pc"] != state.pc:
                raise Error(f"the core cannot start at x{state.pc:04X}, because its JMP is wrong")

    def _reset_core(self, state: State) -> None:
        self._context = None
        device_start = state.architecture.first_device_address
        self.model.reset_core({"latency": self.latency, "device_start": device_start})
        if not self.core.boundary:
            return
        self._run_unobserved(state, is_resumed=False)
        if self.model.has_steps and self._status["pc"] != self.core.start:
            raise Error(
                f"after reset, PC is x{self._status['pc']:04X} at the first boundary, "
                f"but `start` in {self.core.path} is x{self.core.start:04X}"
            )

    def _run_unobserved(self, state: State, *, is_resumed: bool) -> None:
        """Run to the next boundary, outside the program's time."""
        self._load_devices(scratch_state := state.copy(), 0)
        with self.suspend_observers():
            if not self._run_core(scratch_state, self.core.max_cycles, [], is_resumed=is_resumed):
                message = f"`boundary` is not true within {self.core.max_cycles:,} cycles of reset"
                raise Error(message + self.describe_hang())

    @contextmanager
    def suspend_observers(self) -> Iterator[None]:
        observers, self.observers = self.observers, []
        try:
            yield
        finally:
            self.observers = observers

    def _save_context(self, state: State) -> None:
        variables = {name: self._status[name] for name in VARIABLE_WIDTHS}
        next_word = state.memory[state.pc] if self._status["boundary"] else None
        self._context = CoreContext(self.model.save_registers(), variables, next_word)

    def _store_state(self, state: State) -> None:
        self._synchronize_devices()
        self._devices.store_state(state)
        memoryview(state.memory)[:] = self.model.simulator.get_memory("ram")
        set_variables(state, self._status)
        self._save_context(state)

    def sample_signals(self, names: Sequence[Any]) -> dict[Any, int]:
        (row,) = self.model.select_simulator(is_fast=False).run(0, [Probe(tuple(names))]).samples
        words, values = iter(row), {}
        for name in names:
            values[name] = sum(next(words) << 16 * n for n in range(count_words(self.widths[name])))
        return values

    # Running

    def _run_to_slice_end(self, state: State, cycle_count: int, probes: list[Probe]) -> None:
        self._samples = [bytearray() for _ in probes]
        if self._run_core(state, cycle_count, probes, access_cycles=DEVICE_ACCESS_CYCLES):
            return
        self._devices.limit = 0  # only finish this step
        self.model.simulator.set_values({"limit": 0})
        if not self._run_core(state, self.core.max_cycles, probes):
            self._status = self.sample_signals(self._status_probe.names)
            message = f"the core hangs: the instruction takes over {self.core.max_cycles:,} cycles"
            error = HungCoreError(message + self.describe_hang())
            error.result = AdvanceResult(b"".join(self._samples))
            raise error

    def _run_core(
        self,
        state: State,
        cycle_count: int,
        probes: list[Probe],
        *,
        is_resumed: bool = True,
        access_cycles: int = 0,
    ) -> bool:
        """Return whether the slice ended. An access to a device counts for `access_cycles`."""
        simulator, all_probes = self.model.simulator, [self._status_probe, *probes]
        while cycle_count > 0:
            simulator.set_values({"is_resumed": is_resumed})
            run_count, (status, *samples) = self.run_cycles(
                simulator, state, cycle_count, all_probes
            )
            cycle_count, is_resumed = cycle_count - run_count, True
            for buffer, rows in zip(self._samples if probes else (), samples, strict=True):
                buffer += rows
            if status:
                self._status = dict(zip(self._status_probe.names, status, strict=True))
                if self._status["is_slice_end"]:
                    return True
                self._serve_devices()
                cycle_count -= access_cycles
        return False

    def describe_hang(self) -> str:
        """Run on a copy of the registers, and return a clause with the states that it visits."""
        model, machine = self.model, self.model.testbench.state_machine
        if not machine:
            return ""
        simulator, saved, values = model.select_simulator(is_fast=False), model.save_registers(), []
        for _ in range(HANG_SAMPLE_CYCLES):
            values.append(self.sample_signals(["state"])["state"])
            simulator.set_values({"is_resumed": 1})
            simulator.run(1, [Probe(("state",))])
        model.restore_registers(saved)
        states = [model.format_state(value) for value in dict.fromkeys(values)]
        verb = "stays in" if len(states) == 1 else "loops through"
        return f"; `{machine.name}` {verb} {', '.join(states[:12])}{', ...' * (len(states) > 12)}"

    # Devices

    def _load_devices(self, state: State, limit: int) -> None:
        devices, simulator = self._devices, self.model.simulator
        devices.load_state(state, limit)
        devices.memory = simulator.get_memory("ram")
        counters = {"instructions": int(self.mid_instruction), "output_count": 0, "watched": 0}
        simulator.set_values(counters | {"limit": limit})
        self._update_requests()

    def _synchronize_devices(self) -> None:
        """Give the devices the time, the PSR and the output as of the last stop."""
        devices, simulator = self._devices, self.model.simulator
        started_count, output_count = simulator.get_values(["instructions", "output_count"])
        if self.core.boundary:
            devices.instructions = max(started_count - (not self._status["boundary"]), 0)
        else:  # all that is known is that an access is in a later instruction
            devices.instructions += 1
        vars(devices).update((name, self._status[name]) for name in PSR_VARIABLES)
        if output_count:
            devices.output += simulator.get_memory("output")[:output_count]
            devices.empty_polls = 0
            simulator.set_values({"output_count": 0})

    def _serve_devices(self) -> None:
        devices, simulator, status = self._devices, self.model.simulator, self._status
        self._synchronize_devices()
        bus.poll(devices)
        for read in self._reads:
            if status[f"{read}is_request"]:
                word = bus.read(devices, address := status[f"{read}address"])
                simulator.set_values({f"{read}served_address": address, f"{read}word": int(word)})
        if status["store.is_request"]:
            bus.write(devices, status["store.address"], status["store.data"])
            simulator.set_values({"store.is_served": 1})
            for name in PSR_VARIABLES:
                if devices.get_variable(name) != status[name]:
                    self.model.set_variable(name, int(devices.get_variable(name)))
        self._update_requests()

    def _update_requests(self) -> None:
        """Drive the interrupt inputs, and end the slice where they may next change."""
        devices, simulator = self._devices, self.model.simulator
        bus.poll(devices)
        values, (limit,) = {"interrupt.request": 0}, simulator.get_values(["limit"])
        can_interrupt = False
        for interrupt, device in reversed(devices.architecture.interrupt_sources):
            can_interrupt |= not device.is_stock or bool(devices.key_interrupts)
            if device(devices).is_requesting():
                values = {"interrupt.request": 1, "interrupt.priority": interrupt.priority}
                values["interrupt.vector"] = interrupt.vector
        is_taken = devices.priority < values.get("interrupt.priority", 0)
        if is_taken and not self.core.interrupt and self.model.has_steps:
            raise EngineError(
                f"the program takes an interrupt, but {self.core.path} has no [interrupt]"
            )
        end = devices.next_event_time if can_interrupt else devices.limit
        simulator.set_values(values | {"limit": min(limit, int(end))})
