"""`Extension`: what one file adds to the machine."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
lazy import inspect

from lc3hw import isa
from lc3hw.arguments import (
    check_boolean,
    check_choice,
    check_integer,
    check_type,
    create_argument_error,
)
from lc3hw.extensions.device import Device, Interrupt, iterate_addresses
from lc3hw.extensions.errors import ExtensionError, Origin, get_caller_origin
from lc3hw.isa.instruction_table import InstructionSpec, Operand

type Semantics = Callable[..., None]


class Framebuffer(NamedTuple):
    """RAM that is shown as pixels, row by row, with red in bits 14:10, green 9:5 and blue 4:0."""

    address: int
    width: int
    height: int


class Instruction(NamedTuple):
    spec: InstructionSpec
    origin: Origin
    semantics: Semantics | None = None  #: None for another name of an existing instruction
    mask: int = 0  #: the bits that the machine decodes, whose values are in `spec.word`
    replaces: bool = False


class DeviceDeclaration(NamedTuple):
    device: type[Device]
    origin: Origin


class TrapRoutine(NamedTuple):
    mnemonic: str
    vector: int
    source: str  #: a subroutine, which ends with RET in either edition
    origin: Origin


class Extension:
    """Instructions, devices and trap routines. A file names its one instance `extension`."""

    def __init__(
        self,
        name: str,
        *,
        requires: Sequence[str] = (),
        edition: int | None = None,
        speed: int | None = None,
        framebuffer: Framebuffer | None = None,
        start: int | None = None,
        stops_on_exception: bool = False,
        assembles_after_end: bool = False,
    ) -> None:
        """`requires` names built-in extensions. `speed` is the default on a terminal.

        Execution begins at `start` if a program has a word there. With `stops_on_exception`, a
        program's own exception vectors are not loaded. With `assembles_after_end`, `.END` does not
        end a block.
        """
        self.name = _check_name("name", name, r"[A-Za-z]\w*")
        check_type("requires", requires, list | tuple, "a list of names")
        self.requires = tuple(requires)
        self.edition = check_choice("edition", edition, (None, *isa.EDITIONS))
        self.speed = None if speed is None else check_integer("speed", speed, 1)
        self.framebuffer = framebuffer and _check_framebuffer(framebuffer)
        self.start = None if start is None else check_integer("start", start, 0, isa.WORD)
        self.stops_on_exception = check_boolean("stops_on_exception", stops_on_exception)
        self.assembles_after_end = check_boolean("assembles_after_end", assembles_after_end)
        self.origin = get_caller_origin()
        self.instructions: list[Instruction] = []
        self.devices: list[DeviceDeclaration] = []
        self.traps: list[TrapRoutine] = []
        self.hardware_functions: list[Callable[[Any], None]] = []

    def __repr__(self) -> str:
        return f"<Extension {self.name}>"

    def instruction(
        self,
        mnemonic: str,
        encoding: str,
        *operands: Operand,
        replaces: bool = False,
        falls_through: bool | None = None,
    ) -> Callable[[Semantics], Semantics]:
        """Declare the decorated function as the semantics of an instruction.

        `encoding` spells the word from bit 15 down: 0 or 1 for a bit that is decoded, and `.` for
        any other. The function takes the machine, then the number of each register operand or the
        value of any other. With `replaces`, the book's instructions may have the same encoding.
        `falls_through` tells lints and `dis` that the next word always or never runs after it.
        """
        mnemonic, origin = _check_name("mnemonic", mnemonic, "[A-Za-z]+"), get_caller_origin()
        mask, word = _parse_encoding(encoding)
        _check_operands(operands, mask)
        check_type("falls_through", falls_through, bool | None, "True, False or None")

        def declare(semantics: Semantics) -> Semantics:
            try:
                inspect.signature(semantics).bind(None, *operands)
            except TypeError:
                names = ", ".join(["m", *(operand.name for operand in operands)])
                message = f"the function for {mnemonic} must take these arguments: {names}"
                raise ExtensionError(message, origin) from None
            description = inspect.getdoc(semantics) or ""
            spec = InstructionSpec(
                mnemonic,
                word,
                operands,
                description,
                decoded_mask=mask,
                falls_through=falls_through,
            )
            self.instructions.append(Instruction(spec, origin, semantics, mask, replaces))
            return semantics

        return declare

    def alias(self, mnemonic: str, word: int, description: str = "") -> None:
        """Declare a mnemonic that takes no operands, and assembles to `word`."""
        mnemonic = _check_name("mnemonic", mnemonic, "[A-Za-z]+")
        spec = InstructionSpec(mnemonic, check_integer("word", word, 0, isa.WORD), (), description)
        self.instructions.append(Instruction(spec, get_caller_origin()))

    def trap(self, mnemonic: str, vector: int, source: str, description: str = "") -> None:
        """Declare a trap routine and its alias. `source` is a subroutine, with no .ORIG."""
        vector = check_integer("vector", vector, 0, isa.TRAPVECT8.mask)
        check_type("source", source, str, "LC-3 source text")
        self.alias(mnemonic, isa.OPCODE.encode(isa.Opcode.TRAP) | vector, description)
        self.traps.append(TrapRoutine(mnemonic, vector, source, get_caller_origin()))

    def device[T: type[Device]](self, device: T) -> T:
        """Declare the decorated subclass of `Device`."""
        if not (isinstance(device, type) and issubclass(device, Device)):
            raise create_argument_error("device", device, "a subclass of Device")
        check_type("addresses", device.addresses, Mapping, "a dict of addresses by name")
        for name, addresses in iterate_addresses(device):
            if not (addresses and addresses.step == 1 and addresses[0] >= 0):
                raise create_argument_error(name, addresses, "consecutive addresses")
            check_integer(name, addresses[-1], 0, isa.WORD)
        if device.interrupt is not None:
            check_type("interrupt", device.interrupt, Interrupt, "an Interrupt")
            check_integer("priority", device.interrupt.priority, 1, 7)
            check_integer("vector", device.interrupt.vector, 0x80, 0xFF)
        self.devices.append(DeviceDeclaration(device, get_caller_origin()))
        return device

    def hardware[T: Callable[[Any], None]](self, function: T) -> T:
        """Declare the decorated function, which adds this extension to the Amaranth design.

        Only the commands that build hardware call it, so it is where Amaranth is imported.
        """
        self.hardware_functions.append(function)
        return function


def get_operand_mask(operand: Operand) -> int:
    fields = filter(None, (operand.register_field, operand.value_field))
    return max(field.encode(-1) for field in fields) | operand.value_flag


def _check_name(parameter: str, name: str, pattern: str) -> str:
    if not (isinstance(name, str) and re.fullmatch(pattern, name)):
        raise create_argument_error(parameter, name, f"a name that matches {pattern}")
    return name


def _check_framebuffer(framebuffer: Framebuffer) -> Framebuffer:
    check_type("framebuffer", framebuffer, Framebuffer, "a Framebuffer")
    capacity = isa.MEMORY_WORDS - check_integer("address", framebuffer.address, 0, isa.WORD)
    width = check_integer("width", framebuffer.width, 1, capacity)
    check_integer("height", framebuffer.height, 1, capacity // width)
    return framebuffer


def _parse_encoding(encoding: str) -> tuple[int, int]:
    """Return the mask of the decoded bits, and their values."""
    bits = "".join(encoding.split()) if isinstance(encoding, str) else ""
    if not re.fullmatch(r"[01]{4}[01.]{0,12}", bits):
        expected = 'an opcode and up to 12 more of 0, 1 and ".", such as "1101 ... ... 1"'
        raise create_argument_error("encoding", encoding, expected)
    bits = bits.ljust(16, ".")
    return int(bits.replace("0", "1").replace(".", "0"), 2), int(bits.replace(".", "0"), 2)


def _check_operands(operands: Sequence[Operand], used_bits: int) -> None:
    for index, operand in enumerate(operands, 1):
        check_type("operands", operand, Operand, "operands such as DR or immediate(3, 0)")
        if used_bits & get_operand_mask(operand):
            message = f"operand {index} ({operand.name}) overlaps the encoding or another operand"
            raise ExtensionError(message, get_caller_origin())
        if operand.allows_label and index < len(operands):
            raise ExtensionError("only the last operand can be a label", get_caller_origin())
        used_bits |= get_operand_mask(operand)
