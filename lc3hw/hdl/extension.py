# amaranth: UnusedElaboratable=no
"""What an `@extension.hardware` function is given. See docs/extensions.md."""

import inspect
import re
import traceback
from collections.abc import Iterable, Sequence
from typing import Any

from amaranth.hdl import Fragment, Module, Signal, Value

from lc3hw.arguments import check_choice, check_integer, check_type, create_argument_error
from lc3hw.extensions.declaration import Extension
from lc3hw.extensions.device import Device
from lc3hw.extensions.errors import ExtensionError, Origin, locate_errors
from lc3hw.extensions.extension_set import Claim, create_claim, create_clash_error
from lc3hw.extensions.loader import ExtensionSource, resolve_extensions
from lc3hw.hdl.control.microcode import MICROCODE
from lc3hw.hdl.control.row_parser import parse_row
from lc3hw.hdl.control.word import (
    FIELDS,
    STATE_COUNT,
    AddedChoice,
    ControlField,
    Microcode,
    check_microcode,
    create_row,
    get_control_fields,
)
from lc3hw.hdl.devices.bus import DeviceBus
from lc3hw.hdl.devices.declared import DeclaredDevice

type Extensions = Iterable[ExtensionSource]

RESERVED_STATE = 0b1101  #: the reserved opcode's, which an extension may take

#: By each mux that can be given more inputs, their width
MUX_WIDTHS = {"DRMUX": 3, "SR1MUX": 3, "VectorMUX": 8} | dict.fromkeys(
    ("ALUK", "PCMUX", "ADDR1MUX", "ADDR2MUX", "MARMUX", "SPMUX"), 16
)
#: What a waveform or a control store file already has, besides the control signals
RESERVED_NAMES = (
    *(f"R{number}" for number in range(8)),
    *("PC", "IR", "MAR", "MDR", "PSR", "NZP", "BEN", "ACV", "Saved_SSP", "Saved_USP", "Table"),
    *("Vector", "BUS", "DR", "SR1", "R", "INT", "KBSR", "KBDR", "DSR", "DDR", "LD.DDR", "MCR.run"),
    *("State", "Comment", "Comments", "Note", "Notes", "Remark", "Remarks", "Description"),
)
SIGNAL_NAME = r"(?!.*\.out$)[A-Z][A-Za-z0-9]*([._][A-Za-z0-9]+)*"
CHOICE_LABEL = r"[A-Za-z][A-Za-z0-9_.:+*&|^<>\[\]-]*"


class ExtensionHardware:
    """The additions of a set of extensions to one CPU. Their logic goes in the module `m`."""

    def __init__(self, edition: int, extensions: Extensions) -> None:
        self.edition = edition
        self.extensions = resolve_extensions(extensions)
        self.m = Module()
        self.ir = Signal(16)
        self.pc = Signal(16)
        self.mar = Signal(16)
        self.mdr = Signal(16)
        self.psr = Signal(16)
        self.bus = Signal(16)
        self.sr1_out = Signal(16)
        self.sr2_out = Signal(16)
        self.sr2mux_out = Signal(16)
        self.alu_out = Signal(16)
        self.adder_out = Signal(16)

        self.microcode = dict(MICROCODE[edition])
        self.fields: list[ControlField] = []  #: the added columns
        self.signals: dict[str, Signal] = {}  #: their wires, by name
        self.mux_inputs: dict[str, dict[AddedChoice, Value]] = {}
        self.gates: list[tuple[Value, Value]] = []  #: the enable and input of each
        self.registers: dict[str, Signal] = {}
        self.device_bus = DeviceBus()
        self.devices: list[DeclaredDevice] = []
        self._fields = {field.name: field for field in get_control_fields(edition)}
        self._microcoded_extensions: set[Extension] = set()
        self._claims: dict[str, Claim] = {}
        for name in (*RESERVED_NAMES, *(field.name for field in FIELDS)):
            self._claims[_fold_name(f"the signal {name}")] = Claim()
        for field in FIELDS:
            for choice in field.choices:
                self._claims[_fold_name(f"the choice {field.format_setting(choice)}")] = Claim()
        for extension in self.extensions:
            self._extension = extension
            for function in extension.hardware_functions:
                with locate_errors(function):
                    function(self)

    @property
    def control_fields(self) -> tuple[ControlField, ...]:
        """The control store's columns: the edition's, with the added choices, then added ones."""
        return tuple(self._fields.values())

    def add_signal(self, name: str, width: int = 1, *, choices: Sequence[str] = ()) -> Signal:
        """Add a column to the control store, and return its wire. `choices` names its codes."""
        check_type("choices", choices, list | tuple, "a list of labels")
        width = max(check_integer("width", width, 1, 16), max(len(choices) - 1, 0).bit_length())
        if str(name).startswith(("Gate", "LD.")) and (width > 1 or choices):
            raise ValueError(f"{name} must be one bit, as is every gate and load")
        labels = tuple(AddedChoice(code, label) for code, label in enumerate(choices))
        wire = self._add_field(name, width, labels)
        for label in choices:
            self._claim_label(name, label)
        return wire

    def add_register(self, name: str, width: int = 16) -> Signal:
        """Add a register that the new signal LD.`name` loads from the bus, and return it."""
        self._claim_name(name)
        register = Signal(check_integer("width", width, 1, 16), name=name.replace(".", "_"))
        with self.m.If(self._add_field(f"LD.{name}", register=name)):
            self.m.d.sync += register.eq(self.bus)
        self.registers[name] = register
        return register

    def add_gate(self, name: str, value: Any) -> None:
        """Add a control signal that drives the bus with the low 16 bits of `value`."""
        if not re.match("Gate.", str(name)):
            raise create_argument_error("name", name, "a name such as GateSHF")
        self.gates.append((self._add_field(name), self._create_wire(f"{name[4:]}_out", value, 16)))

    def add_choice(self, mux: str, label: str, value: Any) -> None:
        """Give `mux`, or the ALU, the next code, which selects `value`."""
        if mux == "COND":
            raise ValueError("a choice for COND needs a bit of J: call `add_condition`")
        check_choice("mux", mux, tuple(MUX_WIDTHS))
        self._add_choice(mux, label, self._create_wire(f"{mux}_{label}_in", value, MUX_WIDTHS[mux]))

    def add_condition(self, label: str, condition: Any, *, bit: int) -> None:
        """Give COND the next code, which sets `bit` of J while `condition` is not 0."""
        wire = self._create_wire(f"cond_{label}_in", Value.cast(condition).bool(), 1)
        self._add_choice("COND", label, wire, check_integer("bit", bit, 0, 5))

    def add_state(self, state: int, signals: str, *, j: int, replaces: bool = False) -> None:
        """Add a row. `signals` names those at 1, and mux choices: "GateALU ALUK=NOT LD.REG"."""
        subject = f"the control state {check_integer('state', state, 0, STATE_COUNT - 1)}"
        if state in MICROCODE[self.edition] and state != RESERVED_STATE and not replaces:
            self._claims.setdefault(_fold_name(subject), Claim())
        self._claim(subject)
        check_type("signals", signals, str, 'text such as "GateALU LD.REG"')
        j = check_integer("j", j, 0, STATE_COUNT - 1)
        self.microcode[state] = parse_row(signals, j, self._fields)
        self._microcoded_extensions.add(self._extension)

    def add_device(self, declaration: type[Device]) -> DeclaredDevice:
        """Put a declared device on the device bus, and return its component."""
        if declaration not in self.extensions.devices:
            raise create_argument_error("declaration", declaration, "an `@extension.device` class")
        self._claim(f"the hardware of {declaration.__name__}")
        self.devices.append(DeclaredDevice(self.device_bus, declaration))
        return self.devices[-1]

    def resolve_microcode(self, microcode: Microcode | None) -> Microcode:
        """Return `microcode`, checked, or without it the book's rows and the added ones."""
        if microcode is not None:
            fields = self.control_fields
            check_microcode(microcode, self.edition, fields)
            return {
                state: create_row({field: field.get_value(row) for field in fields})
                for state, row in microcode.items()
            }
        for extension in self.extensions:
            for instruction in extension.instructions:
                if instruction.semantics and extension not in self._microcoded_extensions:
                    remedy = "call `add_state` in an `@extension.hardware` function, or give rows"
                    reason = f"{instruction.spec.name}: {remedy} with `--microcode`"
                    raise _create_missing_error(extension, reason, instruction.origin)
        return self.microcode

    def check_devices(self) -> None:
        """Raise unless each declared device has a component that can do what it declares."""
        built = [device.declaration for device in self.devices]
        for extension in self.extensions:
            for device, origin in extension.devices:
                if device not in built:
                    remedy = "call `add_device` in an `@extension.hardware` function"
                    raise _create_missing_error(extension, f"{device.__name__}: {remedy}", origin)
                if device.forbids_access is not Device.forbids_access:
                    reason = f"{device.__name__}.forbids_access: the device bus cannot deny access"
                    raise _create_missing_error(extension, reason, origin)

    def _add_field(
        self, name: str, width: int = 1, choices: tuple[AddedChoice, ...] = (), register: str = ""
    ) -> Signal:
        self._claim_name(name)
        attribute = f"added_{name.lower().replace('.', '_')}"
        self._fields[name] = ControlField(attribute, name, width, choices, 2, True, register)
        self.fields.append(self._fields[name])
        self.signals[name] = Signal(width, name=attribute)
        return self.signals[name]

    def _add_choice(self, mux: str, label: str, wire: Signal, branch_bit: int = 0) -> None:
        self._claim_label(mux, label)
        field = self._fields[mux]
        choice = AddedChoice(len(field.choices), label, branch_bit)
        width = max(field.width, choice.bit_length())
        self._fields[mux] = field._replace(width=width, choices=(*field.choices, choice))
        self.mux_inputs.setdefault(field.attribute, {})[choice] = wire

    def _create_wire(self, name: str, value: Any, width: int) -> Signal:
        """Return `value`, truncated or extended to `width`."""
        wire = Signal(width, name=re.sub("[^a-z0-9]+", "_", name.lower()))
        self.m.d.comb += wire.eq(value)
        return wire

    def _claim_name(self, name: str) -> None:
        if not (isinstance(name, str) and re.fullmatch(SIGNAL_NAME, name)):
            raise create_argument_error("name", name, "a capitalised name such as TEMP or SHF.DIR")
        self._claim(f"the signal {name}")

    def _claim_label(self, mux: str, label: str) -> None:
        if not (isinstance(label, str) and re.fullmatch(CHOICE_LABEL, label)):
            raise create_argument_error("label", label, "a label such as MUL, PC+2 or IR[5]")
        self._claim(f"the choice {mux}={label}")

    def _claim(self, subject: str) -> None:
        """Claim `subject` at the innermost calling line that is outside this module."""
        stack = traceback.walk_stack(inspect.currentframe())
        frame, line = next(item for item in stack if item[0].f_globals is not globals())
        claim = create_claim(self._extension, Origin(frame.f_code.co_filename, line))
        if (first := self._claims.setdefault(_fold_name(subject), claim)) is not claim:
            raise create_clash_error(subject, first, claim)


def describe_hardware(edition: int, extensions: Extensions) -> ExtensionHardware:
    """Return the additions of `extensions` to read, such as `microcode`, and not to connect."""
    added = ExtensionHardware(edition, extensions)
    with locate_errors():
        for component in added.m, *added.devices:
            Fragment.get(component, None)  # or Amaranth warns that each submodule was never used
    return added


def _fold_name(name: str) -> str:
    """Return the same text for names that a control store file does not tell apart."""
    return re.sub("[._-]", "", name.lower())


def _create_missing_error(extension: Extension, reason: str, origin: Origin) -> ExtensionError:
    return ExtensionError(f"the extension `{extension.name}` has no hardware for {reason}", origin)
