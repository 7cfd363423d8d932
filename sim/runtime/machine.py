"""The LC-3 as a Python object: load programs, set and read registers and memory, and run."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from typing import Any

from lc3hw import isa
from lc3hw.arguments import (
    check_boolean,
    check_integer,
    check_path,
    check_range,
    check_type,
    create_argument_error,
)
from lc3hw.errors import Error, UsageError
from lc3hw.extensions.loader import is_extension_file, resolve_extensions
from lc3hw.files import Path
from lc3hw.sim.engines.behavioural import BehaviouralEngine
from lc3hw.sim.engines.interpreter import Interpreter
from lc3hw.sim.model.engine import BREAK, NO_MARKS, Engine, build_marks
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.state import State
from lc3hw.sim.model.stop_reason import StopReason
from lc3hw.sim.runtime.checks.engine import add_runtime_checks
from lc3hw.sim.runtime.console import BufferedConsole, Console
from lc3hw.sim.runtime.driver import Driver, Listener
from lc3hw.sim.runtime.locations import (
    CC,
    CONDITION_CODES,
    evaluate_address,
    is_condition_codes,
    is_pointer_expression,
)
from lc3hw.sim.runtime.machine_config import Location, MachineConfig, check_location, create_config
from lc3hw.toolchain.loader import load_files
from lc3hw.toolchain.objects.image import Image
lazy from lc3hw.hdl.control.microcode_csv import read_microcode_csv
lazy from lc3hw.hdl.cpu import check_microcode_types
lazy from lc3hw.hdl.ram import MAX_LATENCY
lazy from lc3hw.sim.engines.core.core_file import MAX_LATENCY as MAX_CORE_LATENCY
lazy from lc3hw.sim.engines.core.engine import CoreEngine
lazy from lc3hw.sim.engines.core.lockstep import CoreLockstepEngine
lazy from lc3hw.sim.engines.core.model import CoreModel, load_core
lazy from lc3hw.sim.engines.jit.interpreter import check_semantics
lazy from lc3hw.sim.engines.lockstep import LockstepEngine
lazy from lc3hw.sim.engines.rtl.engine import HardwareEngine
lazy from lc3hw.sim.engines.rtl.waveform import open_waveform
lazy from lc3hw.sim.engines.strict.engine import StrictEngine
lazy from lc3hw.sim.engines.strict.machine import get_strict_monitor
lazy from lc3hw.sim.runtime.call_trace import Call, CallTracer
lazy from lc3hw.sim.runtime.statistics import Statistics, StatisticsCollector
lazy from lc3hw.sim.runtime.trap_entry import describe_wrong_return, enter_trap

REGISTERS = (*(f"R{number}" for number in range(8)), "PC", "PSR")
MIN_SPEED = 0.001  #: instructions a second
DEFAULT_LIMIT = 1_000_000  #: instructions, for a run that must end in a certain way


class Result:
    """How a run ended. The counts are since the machine was made."""

    def __init__(self, machine: Machine, stop: StopReason, output: bytes) -> None:
        self.stop: str = stop.kind  #: "halt", "exception", "limit", "input", "return" or "location"
        self.reason = stop
        self.message = stop.describe(machine.program)
        self.output = output  #: unless the run had a console of its own
        self.registers = machine.registers
        self.instructions = machine.state.instructions
        self.cycles = machine.state.cycles if machine.config.is_hardware else None
        self.stats: Statistics | None = None  #: of this run alone, if it was called with `stats`
        self.return_value: int | None = None  #: after a call, the signed word on top of the stack

    @property
    def text(self) -> str:
        return self.output.decode(errors="surrogateescape")

    def __repr__(self) -> str:
        return f"<Result: {self.message}>"


class RunError(Error):
    """A run did not end in the way that was asked for. `result` says how it ended."""

    result: Result


class Machine:
    """An LC-3 with `programs` loaded over the operating system. The options are the commands'."""

    _default_limit: int | None = DEFAULT_LIMIT

    def __init__(self, *programs: Image | Path | LoadedProgram, **options: Any) -> None:
        """`options` are the fields of `MachineConfig`. A `LoadedProgram` must stand alone."""
        config = create_config(options)
        model = load_core(config.core) if config.core is not None else None
        if model:
            config = create_config(
                options := options | {"edition": get_core_edition(model, config.edition)}
            )
        self.program = program = _load_program(programs, config)
        if program.edition != config.edition:  # an extension has chosen it
            config = create_config(options | {"edition": program.edition})
        self.config, self.extensions = config, program.extensions
        #: No output may replace these.
        self.files: list[Path] = [image.name for image in self.program.images]
        self.files += [extension.origin.file for extension in self.extensions]
        monitor = get_strict_monitor(frozenset(config.allow)) if config.strict else None
        self.state = State(
            config.edition, config.protect, config.key_delay, self.extensions, monitor
        )
        if any(is_extension_file(source) for source in config.extensions):
            check_semantics(self.state.architecture)
        self.program.boot(self.state, config.start, config.randomize)
        #: Which block was taken as the start, if another could have been meant.
        self.entry_note = self.program.entry_point.note if config.start is None else ""

        self.hardware = self._create_hardware() if config.is_hardware and not model else None
        self.core = self._create_core(model) if model else None
        self.strict = (
            StrictEngine(self.program, self.state, config.allow) if config.strict else None
        )
        engine: Engine = self.hardware or self.core or self.strict or BehaviouralEngine()
        if self.hardware and config.check:
            engine = LockstepEngine(self.hardware, self.program)
        elif self.core and config.check:
            engine = CoreLockstepEngine(self.core, self.program)
        self.engine = add_runtime_checks(
            engine, self.program, self.state, config.strict and "executed-data" not in config.allow
        )
        self._unreturned_output = bytearray()  #: of a run that ended with an exception
        self._boot_stack_pointer = self.state.registers[isa.SP]
        self._tracers: list[CallTracer] = []

    def _create_core(self, model: CoreModel) -> CoreEngine:
        core, latency = model.core, self.config.memory_latency
        model.require_registers("running a program")
        model.check_program_fits(self.program)
        self.files += model.input_paths
        require(
            self.config.edition == core.edition,
            f"the extensions need edition {self.config.edition}, which {core.path} is not",
        )
        is_variable = bool(core.memory.ready) and core.memory.latency != 0
        message = (
            f"`memory_latency` needs a memory that signals ready: set `latency` in {core.path}"
        )
        require(latency == 1 or is_variable, message, "memory_latency")
        check_integer("memory_latency", latency, 1, MAX_CORE_LATENCY)
        return CoreEngine(model, self.extensions, latency if latency > 1 else None)

    def _create_hardware(self) -> HardwareEngine:
        config, microcode = self.config, self.config.microcode
        if isinstance(microcode, str):
            self.files.append(microcode)
            microcode = read_microcode_csv(microcode, config.edition, self.extensions)
        elif microcode is not None:
            check_microcode_types(microcode)
        latency = check_integer("memory_latency", config.memory_latency, 1, MAX_LATENCY)
        return HardwareEngine(
            config.edition,
            config.engine,
            memory_latency=latency,
            microcode=microcode,
            extensions=self.extensions,
        )

    @property
    def registers(self) -> dict[str, int]:
        state = self.state
        return dict(zip(REGISTERS, (*state.registers, state.pc, state.psr), strict=True))

    def resolve_locations(self, location: Location, count: int = 1) -> Sequence[Location]:
        """Return a register's name in upper case, or `count` addresses."""
        location, count = check_location("location", location), check_integer("count", count)
        name = str(location).strip().upper()
        if name in REGISTERS or is_condition_codes(name, self.program):
            require(count == 1, f"{name.lstrip('$')} is a single word")
            return [name if name in REGISTERS else CC]
        address = self._resolve_address(location)
        fits = 0 <= count <= isa.MEMORY_WORDS - address
        require(fits, f"memory does not have {count:,} words from x{address:04X} on")
        return range(address, address + count)

    def _resolve_address(self, location: Location) -> int:
        try:
            return self.program.parse_word(location)
        except UsageError:
            if isinstance(location, int) or not (
                is_pointer_expression(location) or "-" in location[1:]
            ):
                raise
        registers = list(self.registers.values())
        return evaluate_address(location, self.program, registers, self._read_word)

    def __getitem__(self, location: Location) -> int:
        return self.read(location)[0]

    def read(self, location: Location, count: int = 1) -> list[int]:
        """Return `count` unsigned words from `location` on. Reading a device has no side effect."""
        targets = self.resolve_locations(location, count)
        first_device_address = self.state.architecture.first_device_address
        if isinstance(targets, range) and targets.stop <= first_device_address:
            return list(map(self.state.memory.__getitem__, targets))  # a board has no slices
        return list(map(self._read_word, targets))

    def read_signed(self, location: Location) -> int:
        return isa.to_signed(self[location])

    def read_string(self, location: Location) -> str:
        """Return the zero-terminated string at `location`, or at the address in a register."""
        words = self.state.memory[self._resolve_string_address(location) :].tolist()
        words = words[: words.index(0)] if 0 in words else words
        if max(words, default=0) > 0xFF:
            return "".join(map(chr, words))
        return bytes(words).decode(errors="surrogateescape")

    def write_string(self, location: Location, text: str | bytes) -> None:
        """Store a word for each byte of `text`, then a zero, where `read_string` would read."""
        self[self._resolve_string_address(location)] = [*_encode_text("text", text), 0]

    def _resolve_string_address(self, location: Location) -> int:
        (target,) = self.resolve_locations(location)
        return target if isinstance(target, int) else self._read_word(target)

    def _read_word(self, target: Location) -> int:
        if isinstance(target, int):
            return Interpreter().peek(self.state, target)
        if target in ("PC", "PSR", CC):
            return int(getattr(self.state, target.lstrip("$").lower()))
        return self.state.registers[REGISTERS.index(target)]

    def __setitem__(self, location: Location, value: int | str | Iterable[int | str]) -> None:
        """Set a word to a number or a label's address, or consecutive words to a list of those."""
        if isinstance(value, Mapping | Set):
            raise create_argument_error("value", value, "a word or a sequence of words")
        values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        elements = [check_location("value", element) for element in values]
        targets = self.resolve_locations(location, len(elements))
        if targets == [CC]:
            codes = CONDITION_CODES.get(str(elements[0]).upper(), elements[0])
            if not isinstance(codes, int) or codes not in CONDITION_CODES.values():
                raise create_argument_error("value", value, '"N", "Z" or "P" for CC')
            targets, elements = ["PSR"], [self.state.psr & ~isa.PSR_CC.mask | codes]
        words = [self.program.parse_word(element) for element in elements]
        for target, word in zip(targets, words, strict=True):
            if isinstance(target, int):
                Interpreter().poke(self.state, target, word)
            elif target in ("PC", "PSR"):
                setattr(self.state, target.lower(), word)
            else:
                self.state.registers[REGISTERS.index(target)] = word
            self.engine.notify_write(target)

    def run(
        self,
        input: bytes | str = b"",
        *,
        limit: int | None = None,
        speed: float | None = None,
        console: Console | None = None,
        vcd: Path | None = None,
        cycles: tuple[int, int] | None = None,
        signals: Sequence[str] | None = None,
        force: bool = False,
        stats: bool = False,
        record: bool = False,
        listeners: Sequence[Listener] = (),
    ) -> Result:
        """Run until the program stops, waits for more than `input`, or has run `limit` more.

        A `console` takes the place of `input` and `Result.output`. `vcd` is a waveform to write,
        `cycles` the first and last to put in it, `signals` the names, scopes or wildcard patterns
        of what to put in it, and `force` lets it replace a hand-written file. `stats` fills in
        `Result.stats`. See `Driver.run` for the rest.

        Unless the call is refused for its arguments, all of `input` is queued before the first
        instruction, and what the program does not read stays queued for the next run.
        """
        keys, limit = _encode_text("input", input), _check_limit(limit)
        is_number = isinstance(speed, int | float) and not isinstance(speed, bool)
        if speed is not None and not (is_number and MIN_SPEED <= speed < math.inf):
            raise create_argument_error("speed", speed, f"a finite number from {MIN_SPEED}")
        if console is not None:
            _check_console(console)
        require(console is None or not keys, "give either `input` or `console`, not both")
        cycles = None if cycles is None else check_range("cycles", cycles)
        message = "`cycles` is the window for `vcd`: give both"
        require(vcd is not None or cycles is None, message, "cycles", "vcd")
        message = "`signals` chooses what `vcd` records: give both"
        require(vcd is not None or signals is None, message, "signals", "vcd")
        force, record = check_boolean("force", force), check_boolean("record", record)
        hardware = self.hardware or self.core
        if check_boolean("stats", stats) and hardware is None:
            raise UsageError("`stats` needs a hardware engine: amaranth or compiled")
        if not isinstance(listeners, Sequence) or not all(map(callable, listeners)):
            raise create_argument_error("listeners", listeners, "a list of functions")

        collector = None
        with ExitStack() as stack:
            if stats and hardware:
                collector = StatisticsCollector(hardware, self.program, self.state.pc)
                stack.enter_context(collector.collecting)
            if vcd is not None:
                path = check_path("vcd", vcd)
                if hardware is None:
                    raise UsageError("`vcd` needs a hardware engine: amaranth or compiled")
                stack.enter_context(
                    open_waveform(
                        hardware,
                        path,
                        window=cycles,
                        signals=signals,
                        labels=self.program.labels,
                        inputs=self.files,
                        force=force,
                    )
                )
            result = self._drive(
                keys, limit, console=console, speed=speed, record=record, listeners=listeners
            )
        result.stats = collector.get_statistics() if collector else None
        return result

    def _drive(
        self,
        keys: bytes,
        limit: int | None,
        *,
        marks: bytes = NO_MARKS,
        console: Console | None = None,
        speed: float | None = None,
        record: bool = False,
        listeners: Sequence[Listener] = (),
    ) -> Result:
        """Every run goes through here, once its arguments have been checked."""
        buffer, state = BufferedConsole(), self.state
        buffer.output = self._unreturned_output if console is None else bytearray()
        driver = Driver(self.engine, state, self.program, buffer if console is None else console)
        state.queue_keys(keys)
        if speed is None and driver.console.live:
            speed = self.extensions.speed
        for tracer in self._tracers:
            tracer.start_run(state)
            record, listeners = True, [*listeners, tracer.observe_slice]
        stop = driver.run(limit, speed=speed, marks=marks, record=record, listeners=listeners)
        result = Result(self, stop, bytes(buffer.output))
        buffer.output.clear()
        return result

    def step(self, count: int = 1) -> Result:
        """Run `count` instructions, the operating system's included."""
        return self._drive(b"", check_integer("count", count, 0))

    def run_to(
        self, location: Location, input: bytes | str = b"", *, limit: int | None = None
    ) -> Result:
        """Run until PC next arrives at `location`. Raise `RunError` if it stops before that."""
        keys, limit = _encode_text("input", input), self._choose_limit(limit)
        address = self._resolve_address(check_location("location", location))
        result = self._drive(keys, limit, marks=build_marks([address], BREAK))
        name = self.program.format_location(address)
        self._require_stop(result, result.stop == "mark", f"it to reach {name}")
        result.stop, result.message = "location", f"reached {name}"
        return result

    def send(self, input: bytes | str = b"", *, limit: int | None = None) -> str:
        """Type `input`, and return what the program prints until it waits for more or halts."""
        result = self._drive(_encode_text("input", input), self._choose_limit(limit))
        self._require_stop(result, result.stop in ("input", "halt"), "it to wait for a key or halt")
        return result.text

    def call(
        self,
        location: Location,
        /,
        *arguments: int | str,
        input: bytes | str = b"",
        limit: int | None = None,
        **registers: int | str,
    ) -> Result:
        """Run a subroutine, with the first of `arguments` on top of the stack, and restore PC.

        Raise `RunError` unless it returns.
        """
        address = self._resolve_address(check_location("location", location))
        return self._call_routine(address, False, arguments, registers, input, limit)

    def call_trap(
        self,
        vector: int,
        /,
        *arguments: int | str,
        input: bytes | str = b"",
        limit: int | None = None,
        **registers: int | str,
    ) -> Result:
        """As `call`, through the trap vector table."""
        vector = check_integer("vector", vector, 0, isa.TRAPVECT8.mask)
        return self._call_routine(vector, True, arguments, registers, input, limit)

    def _call_routine(
        self,
        target: int,
        is_trap: bool,
        arguments: Sequence[int | str],
        registers: Mapping[str, int | str],
        input: bytes | str,
        limit: int | None,
    ) -> Result:
        keys, limit, program = _encode_text("input", input), self._choose_limit(limit), self.program
        for name in registers:
            is_valid = name.upper() in (*REGISTERS[: isa.LINK], "CC")
            require(is_valid, f"unknown keyword `{name}`: use `input`, `limit`, R0 to R6 or CC")
        words = [program.parse_word(check_location("arguments", value)) for value in arguments]
        if self.state.user and self["R6"] == self._boot_stack_pointer:
            self["R6"] = isa.DEVICE_SPACE
        for name, value in registers.items():
            self[name] = value
        self.push_words(words)
        pc = self.state.pc
        if is_trap:
            enter_trap(self, target)
        else:
            self["R7"], self["PC"] = program.return_address, target
        result = self._drive(keys, limit, marks=build_marks([program.return_address], BREAK))
        name = f"TRAP x{target:02X}" if is_trap else program.labels.get(target, f"x{target:04X}")
        note = describe_wrong_return(self, target) if is_trap and result.stop != "mark" else ""
        self._require_stop(result, result.stop == "mark", f"{name} to return", note)
        self.state.pc = result.registers["PC"] = pc
        result.stop, result.message = "return", f"{name} returned"
        result.return_value = self.read_signed(self["R6"])
        return result

    def push_words(self, values: Sequence[int | str]) -> None:
        """Push `values` on the stack at R6, so that the first is on top."""
        for value in reversed(values):
            self["R6"] = address = self["R6"] - 1 & isa.WORD
            self[address] = value

    @contextmanager
    def trace_calls(self, argument_count: int = 0) -> Iterator[list[Call]]:
        """Yield a list that gets the calls that the program makes during the block."""
        tracer = CallTracer(self.program, check_integer("argument_count", argument_count, 0, 64))
        self._tracers.append(tracer)
        try:
            yield tracer.calls
        finally:
            self._tracers.remove(tracer)

    def _choose_limit(self, limit: object) -> int | None:
        return self._default_limit if limit is None else _check_limit(limit)

    def _require_stop(self, result: Result, is_expected: bool, goal: str, note: str = "") -> None:
        if not is_expected:
            error = RunError(describe_unexpected_stop(result.reason, self.program, goal) + note)
            error.result = result
            raise error


def describe_unexpected_stop(stop: StopReason, program: LoadedProgram, goal: str) -> str:
    """`goal` completes the words "expected ...", as in "F to return"."""
    description = stop.describe(program, show_severity=False)
    return description if stop.kind == "exception" else f"expected {goal}: {description}"


def get_core_edition(model: CoreModel, edition: int) -> int:
    """Return the core's edition, unless `edition` is another and not the default."""
    core = model.core
    message = f"`edition` is {edition}, but {core.path} has {core.edition}"
    require(edition in (core.edition, MachineConfig().edition), message, "edition")
    return core.edition


def require(condition: bool, message: str, *options: str) -> None:
    """Raise a UsageError unless `condition` holds. See `Error` for `options`."""
    if not condition:
        raise UsageError(message, options=options)


def _load_program(
    programs: Sequence[Image | Path | LoadedProgram], config: MachineConfig
) -> LoadedProgram:
    require(bool(programs), "a machine needs a program: `programs` is empty")
    extensions = resolve_extensions(config.extensions)
    if len(programs) == 1 and isinstance(loaded := programs[0], LoadedProgram):
        extensions = resolve_extensions([*extensions, *loaded.extensions])
        edition = extensions.edition or config.edition
        if loaded.edition == edition and loaded.extensions is extensions:
            return loaded
        programs = loaded.images
    for program in programs:
        check_type("programs", program, Image | str | os.PathLike, "paths or Images")
    files = [p if isinstance(p, Image) else check_path("programs", p) for p in programs]
    is_loaded = all(isinstance(file, Image) for file in files)
    images: Any = files if is_loaded else load_files(files, extensions)
    return LoadedProgram(images, config.edition, extensions)


def _check_limit(limit: object) -> int | None:
    return None if limit is None else check_integer("limit", limit, 0)


def _encode_text(name: str, value: Any) -> bytes:
    check_type(name, value, str | bytes | bytearray | memoryview, "a str or bytes")
    try:
        return value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(value)
    except UnicodeEncodeError:
        raise create_argument_error(name, value, "text that UTF-8 can encode") from None


def _check_console(console: object) -> None:
    if not all(hasattr(console, member) for member in ("read", "write", "live", "ended")):
        expected = "an object with read, write, live and ended"
        raise create_argument_error("console", console, expected)
