"""Extensions that go together, and the refusal of those that do not."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations

from lc3hw import isa
from lc3hw.isa.instruction_table import STANDARD_INSTRUCTIONS, InstructionSet, InstructionSpec
lazy from lc3hw.extensions.declaration import Extension, Framebuffer, Instruction, TrapRoutine
lazy from lc3hw.extensions.device import Device, iterate_addresses
lazy from lc3hw.extensions.errors import ExtensionError, Origin

STOCK_OWNER = "the book's LC-3"


class Claim:
    def __init__(self, owner: str = STOCK_OWNER, origin: Origin | None = None) -> None:
        self.owner, self.origin = owner, origin


class Claims:
    """Things that only one owner can have, such as a mnemonic, an address or a control state."""

    def __init__(self) -> None:
        self._claims: dict[Hashable, Claim] = {}

    def add(self, subject: str, claim: Claim) -> None:
        """Raise if `subject`, such as "the address xFE08", has an owner already."""
        if (first := self._claims.setdefault(subject, claim)) is not claim:
            raise create_clash_error(subject, first, claim)


def create_clash_error(subject: str, first: Claim, second: Claim) -> ExtensionError:
    message = f"{second.owner} declares {subject}, which belongs to {first.owner}"
    return ExtensionError(message, *filter(None, (second.origin, first.origin)))


def create_claim(extension: Extension, origin: Origin) -> Claim:
    return Claim(f"the extension `{extension.name}`", origin)


class ExtensionSet:
    """Get one from `loader.resolve_extensions`, which returns the same object for the same set."""

    def __init__(self, extensions: Sequence[Extension] = ()) -> None:
        self.extensions = tuple(extensions)
        self.names = tuple(extension.name for extension in extensions)
        self.instructions: list[Instruction] = [i for e in extensions for i in e.instructions]
        self.devices: list[type[Device]] = [d.device for e in extensions for d in e.devices]
        self.traps: list[TrapRoutine] = [trap for e in extensions for trap in e.traps]
        self.start: int | None = next((e.start for e in extensions if e.start is not None), None)
        self.stops_on_exception = any(e.stops_on_exception for e in extensions)
        self.assembles_after_end = any(e.assembles_after_end for e in extensions)
        self.edition: int | None = next((e.edition for e in extensions if e.edition), None)
        self.speed: int | None = min((e.speed for e in extensions if e.speed), default=None)
        framebuffers = (extension.framebuffer for extension in extensions)
        self.framebuffer: Framebuffer | None = next(filter(None, framebuffers), None)

    def __iter__(self) -> Iterator[Extension]:
        return iter(self.extensions)

    def __len__(self) -> int:
        return len(self.extensions)

    @cached_property
    def instruction_set(self) -> InstructionSet:
        if not self.instructions:
            return STANDARD_INSTRUCTIONS
        added = [i.spec for i in self.instructions if not _keeps_syntax(i)]
        return InstructionSet([*self._get_standard_specs(), *added])

    @cached_property
    def visible_addresses(self) -> frozenset[int]:
        """Where a store may change what a person sees: the framebuffer, and the added devices."""
        ranges = [
            addresses for device in self.devices for _, addresses in iterate_addresses(device)
        ]
        if self.framebuffer:
            address, width, height = self.framebuffer
            ranges.append(range(address, address + width * height))
        return frozenset().union(*ranges)

    def _get_standard_specs(self) -> list[InstructionSpec]:
        """Return the book's instructions, without those whose encodings have been replaced."""
        replacing = [i for i in self.instructions if i.replaces and not _keeps_syntax(i)]
        specs = STANDARD_INSTRUCTIONS.specs
        return [spec for spec in specs if not any(_overlaps_spec(i, spec) for i in replacing)]

    def check_clashes(self) -> None:
        claims = Claims()
        for subject in self._iterate_stock_subjects():
            claims.add(subject, Claim())
        for extension in self:
            for subject, origin in _iterate_subjects(extension):
                claims.add(subject, create_claim(extension, origin))
        for first, second in combinations((e for e in self if e.edition), 2):
            if first.edition != second.edition:
                claim_pair = (create_claim(e, e.origin) for e in (first, second))
                raise create_clash_error("the choice of edition", *claim_pair)
        self._check_encodings()

    def _iterate_stock_subjects(self) -> Iterator[str]:
        yield from (f"the mnemonic {spec.name.upper()}" for spec in self._get_standard_specs())
        yield from (f"the trap vector x{vector:02X}" for vector in isa.TRAPS.values())
        for address in isa.KBSR, isa.KBDR, isa.DSR, isa.DDR, isa.PSR, isa.MCR:
            yield f"the address x{address:04X}"
        yield f"the interrupt vector x{isa.KEYBOARD_VECTOR:02X}"
        yield f"the interrupt priority {isa.KEYBOARD_PRIORITY}"

    def _check_encodings(self) -> None:
        decoded = [(e, i) for e in self for i in e.instructions if i.semantics]
        for extension, instruction in decoded:
            for spec in () if instruction.replaces else STANDARD_INSTRUCTIONS.specs:
                if _overlaps_spec(instruction, spec):
                    claim = create_claim(extension, instruction.origin)
                    raise create_clash_error(_describe_encoding(spec), Claim(), claim)
        for (first_owner, first), (second_owner, second) in combinations(decoded, 2):
            if not (first.spec.word ^ second.spec.word) & first.mask & second.mask:
                raise create_clash_error(
                    _describe_encoding(first.spec),
                    create_claim(first_owner, first.origin),
                    create_claim(second_owner, second.origin),
                )


NO_EXTENSIONS = ExtensionSet()


def _iterate_subjects(extension: Extension) -> Iterator[tuple[str, Origin]]:
    yield f"the name `{extension.name}`", extension.origin
    if extension.framebuffer:
        yield "a framebuffer", extension.origin
    if extension.start is not None:
        yield "the start address", extension.origin
    for trap in extension.traps:
        yield f"the trap vector x{trap.vector:02X}", trap.origin
    for instruction in extension.instructions:
        if not _keeps_syntax(instruction):
            yield f"the mnemonic {instruction.spec.name.upper()}", instruction.origin
    for device, origin in extension.devices:
        yield f"the device name {device.__name__.lower()}", origin
        for _, addresses in iterate_addresses(device):
            yield from ((f"the address x{address:04X}", origin) for address in addresses)
        if device.interrupt:
            yield f"the interrupt vector x{device.interrupt.vector:02X}", origin
            yield f"the interrupt priority {device.interrupt.priority}", origin


def _keeps_syntax(instruction: Instruction) -> bool:
    """Whether it only gives new semantics to an instruction of the book."""
    spec = STANDARD_INSTRUCTIONS.specs_by_mnemonic.get(instruction.spec.name.upper())
    return bool(
        instruction.replaces
        and spec
        and spec.operands == instruction.spec.operands
        and spec.word & instruction.mask == instruction.spec.word
    )


def _overlaps_spec(instruction: Instruction, spec: InstructionSpec) -> bool:
    """Whether the assembler can make, from `spec`, a word that decodes as `instruction`."""
    flag = sum(operand.value_flag for operand in spec.operands)
    for word in {spec.word, spec.word | flag}:
        operand_bits = sum(operand.select_field(word).encode(-1) for operand in spec.operands)
        if not (word ^ instruction.spec.word) & instruction.mask & ~operand_bits:
            return True
    return False


def _describe_encoding(spec: InstructionSpec) -> str:
    return f"an encoding of {spec.name} (opcode {isa.OPCODE(spec.word):04b})"
