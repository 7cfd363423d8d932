"""A core that is ready to simulate. Engines share one, and hold its state between slices."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lc3hw import isa
from lc3hw.errors import Error, UsageError
from lc3hw.files import Path
from lc3hw.sim.backends.netlist.circuit import Bits, get_min_value, is_constant
from lc3hw.sim.backends.netlist.simulator import CompiledSimulator
from lc3hw.sim.backends.simulator import Design, MemoryWord
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.expressions import describe_unknown_name
from lc3hw.sim.backends.verilog.module import FlatModule
from lc3hw.sim.backends.verilog.sources import StagedSources
from lc3hw.sim.backends.verilog.yosys import ElaborationOptions, elaborate_sources
from lc3hw.sim.engines.core.core_file import REGISTER_FILE, CoreFile, read_core_file
from lc3hw.sim.engines.core.testbench import CORE_PREFIX, START_PULSE, VARIABLE_WIDTHS, Testbench
from lc3hw.sim.model.loaded_program import LoadedProgram

RESET_CYCLES = 4


class SavedRegisters(NamedTuple):
    registers: Any
    arrays: Mapping[str, bytes]  #: those of the core, such as its register file


class CoreModel:
    """`simulator` is one of two: the fast one, or one that keeps every signal up to date."""

    def __init__(self, core: CoreFile, module: FlatModule, declarations: Declarations) -> None:
        self.core, self.module, self.declarations = core, module, declarations
        self.testbench = testbench = Testbench(core, module, declarations)
        #: Whether each step can be compared, rather than only the sequence of stores
        self.has_steps = bool(core.boundary) and "pc" in testbench.named_variables
        self.input_paths = [core.path, *(file.path for file in module.sources.files.values())]
        self.lock = threading.RLock()
        self.widths = {name: len(bits) for name, bits in testbench.signals.items()}
        netlist = testbench.netlist
        self._signals: dict[str, Any] = dict(testbench.signals)
        #: By variable, the storage name and bit of each of its bits
        self._storage = {name: self._find_storage(name) for name in VARIABLE_WIDTHS}
        written = {port.memory for port in netlist.writes} - {*testbench.memories.values()}
        self._arrays = {f"array{number}": number for number in written}
        self.simulator = self._fast_simulator = self._create_simulator(is_fast=True)
        self._power_on = self.save_registers()

    def _find_storage(self, name: str) -> list[tuple[str, int]]:
        """Return nothing if the variable is an expression that cannot be assigned."""
        netlist, storage = self.testbench.netlist, []
        for wire in self.testbench.signals[name]:
            index, bit = netlist.circuit.locate_wire(netlist.stored_wires.get(wire, wire))
            op, _, inputs, number = netlist.circuit.nodes[index]
            if op == "stored":
                self._signals[f"node{index}"] = netlist.state_elements[number].current
            elif op == "read" and is_constant(inputs[0]):
                self._signals[f"node{index}"] = MemoryWord(number, get_min_value(inputs[0]))
            else:
                return []
            storage.append((f"node{index}", bit))
        return storage

    def _create_simulator(self, *, is_fast: bool) -> CompiledSimulator:
        testbench, state = self.testbench, "state_index" if is_fast else "no_state"
        registers = {element.current for element in testbench.netlist.state_elements}
        conditions = [f"read{n}.is_device" for n in range(len(testbench.memory.device_reads))]
        design = Design(
            top=testbench.netlist,
            signals=self._signals,
            memories=testbench.memories | self._arrays,
            inputs=(),
            stop="stop",
            state=state,
            settings=["reset", "device_start"],
            unlikely_conditions=["store.enable", *conditions[:2]] if is_fast else (),
            optional_registers=list(registers - {testbench.signals[state]}) if is_fast else (),
        )
        return CompiledSimulator(design)

    @cached_property
    def _complete_simulator(self) -> CompiledSimulator:
        return self._create_simulator(is_fast=False)

    def select_simulator(self, *, is_fast: bool) -> CompiledSimulator:
        """Continue on that simulator."""
        old, new = self.simulator, self._fast_simulator if is_fast else self._complete_simulator
        if new is not old:
            new.restore(old.save())
            for name in (*self.testbench.memories, *self._arrays):
                new.get_memory(name)[:] = old.get_memory(name)
        self.simulator = new
        return new

    def add_signal(self, name: str, bits: Bits) -> None:
        """Make `bits` available to probes."""
        self._signals[name], self.widths[name] = bits, len(bits)

    def save_registers(self) -> SavedRegisters:
        arrays = {name: bytes(self.simulator.get_memory(name)) for name in self._arrays}
        return SavedRegisters(self.simulator.save(), arrays)

    def restore_registers(self, saved: SavedRegisters) -> None:
        self.simulator.restore(saved.registers)
        for name, data in saved.arrays.items():
            self.simulator.get_memory(name).cast("B")[:] = data

    def reset_core(self, settings: Mapping[str, int]) -> None:
        """Power the core on with the test bench registers `settings`, and release its reset."""
        self.restore_registers(self._power_on)
        self.simulator.set_values({**settings, "reset": 1})
        if self.core.reset:
            self.simulator.run(RESET_CYCLES)
        self.simulator.set_values({"reset": 0, "start_pulse": START_PULSE})

    def set_variable(self, name: str, value: int) -> None:
        if not self._storage[name]:
            raise UsageError(f"cannot set {name.upper()}: in {self.core.path} it is not a register")
        for position, (storage_name, bit) in enumerate(self._storage[name]):
            (word,) = self.simulator.get_values([storage_name])
            word = word & ~(1 << bit) | (value >> position & 1) << bit
            self.simulator.set_values({storage_name: word})

    @cached_property
    def test_addresses(self) -> range:
        """Those that generated programs use. By default the core may decode device space itself."""
        first, last = self.core.memory.range or (0, isa.DEVICE_SPACE - 1)
        addresses = self.testbench.memory.addresses
        addresses = range(max(first, addresses.start), min(last + 1, addresses.stop))
        if self.core.start not in addresses:
            raise Error(
                f"{self.core.path}: `start` (x{self.core.start:04X}) is outside the memory, "
                f"x{addresses.start:04X} to x{addresses.stop - 1:04X}"
            )
        return addresses

    def find_missing_registers(self) -> list[str]:
        """Return the keys that `sim` and `prove` need and the core file lacks."""
        named_variables = self.testbench.named_variables
        names = [n for n in (*REGISTER_FILE, "pc", "cc") if n not in named_variables]
        return [name.upper() for name in names] + ["boundary"] * (not self.core.boundary)

    def require_registers(self, purpose: str) -> None:
        if names := self.find_missing_registers():
            raise Error(
                f"{purpose} needs `boundary`, and R, PC and CC in [registers], "
                f"but {self.core.path} lacks {', '.join(names)}"
            )

    def check_program_fits(self, program: LoadedProgram) -> None:
        addresses = self.testbench.memory.addresses
        for image in program.images:
            for origin, words, _ in image.blocks:
                if words and not (origin in addresses and origin + len(words) <= addresses.stop):
                    raise Error(
                        f"{image.name} has a block at x{origin:04X}, but the core's memory is "
                        f"x{addresses.start:04X} to x{addresses.stop - 1:04X}"
                    )

    def format_state(self, value: int) -> str:
        """Return a value of the state register, with its name if the sources give it one."""
        number = str(value) if value < 256 else f"x{value:X}"
        return f"{self.state_names[value]} ({number})" if value in self.state_names else number

    @cached_property
    def cycle_signals(self) -> list[str]:
        """The state register, and one name for each other register and word that matters."""
        testbench, netlist = self.testbench, self.testbench.netlist
        registers = {netlist.state_elements[index].current for index in testbench.live_indices}
        registers -= {testbench.state_machine and testbench.state_machine.register}
        names = [
            aliases[0] for bits, aliases in netlist.register_names.items() if bits in registers
        ]
        names = [CORE_PREFIX + name for name in names if CORE_PREFIX + name in self.widths]
        names += (
            n
            for n in REGISTER_FILE
            if testbench.signals[n] not in map(testbench.signals.get, names)
        )
        return [*names, *["state"] * ("state" in self.widths)]

    def format_cycle(self, number: int, signals: Mapping[str, int]) -> Iterator[str]:
        """Yield the lines that describe the result of `CoreEngine.cycle`."""
        states = (
            self.format_state(signals[name]) for name in ("state", "next.state") if name in signals
        )
        yield f"cycle {number:,}" + f": state {' -> '.join(states)}" * ("state" in signals)
        changes = [
            f"{name.removeprefix(CORE_PREFIX)} <- x{value:0{-(-self.widths[name] // 4)}X}"
            for name in self.cycle_signals
            if (value := signals[f"next.{name}"]) != signals[name] and name != "state"
        ]
        if signals["store.enable"]:
            changes.append(f"M[x{signals['store.address']:04X}] <- x{signals['store.data']:04X}")
        yield f"   {', '.join(changes) or 'no other register changes'}"

    @cached_property
    def state_names(self) -> Mapping[int, str]:
        machine = self.testbench.state_machine
        return self.declarations.find_state_names(machine.name) if machine else {}


def read_module(core: CoreFile) -> tuple[FlatModule, Declarations]:
    sources = StagedSources(core.sources, core.include_directories)
    declarations = Declarations(sources.texts)
    if declarations.modules and core.top not in declarations.text:
        raise Error(
            f"{core.path}: `top`: {describe_unknown_name('module', core.top, declarations.modules)}"
        )
    options = ElaborationOptions(core.top, core.parameters, core.defines, core.frontend)
    return elaborate_sources(sources, options), declarations


_last_model: list[tuple[object, CoreModel]] = []


def load_core(path: Path) -> CoreModel:
    """Return the model of a core file. It is read again only if one of its files has changed."""

    def get_version(core: CoreFile, paths: Sequence[str]) -> object:
        statuses = (os.stat(path) for path in paths if os.path.isfile(path))
        return core, [(status.st_ino, status.st_mtime_ns, status.st_size) for status in statuses]

    core = read_core_file(path)
    for version, model in _last_model:
        if version == get_version(core, model.input_paths):
            return model
    model = CoreModel(core, *read_module(core))
    _last_model[:] = [(get_version(core, model.input_paths), model)]
    return model
