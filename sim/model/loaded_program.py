"""Images loaded in order over the operating system: their memory, names and source lines."""

from array import array
from collections.abc import Sequence
from functools import cached_property, lru_cache
lazy from random import Random

from lc3hw import isa
from lc3hw.errors import UsageError
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.extensions.loader import resolve_extensions
from lc3hw.sim.model.control_flow import can_fall_through
from lc3hw.sim.model.entry_point import EntryPoint, find_entry_point
from lc3hw.sim.model.state import State
from lc3hw.toolchain.assembler.numbers import parse_number
from lc3hw.toolchain.objects.image import RESERVED, Block, Image, SourceLine
from lc3hw.toolchain.objects.linker import link, qualify_label
from lc3hw.toolchain.system import load_system
lazy from lc3hw.diagnostics import Diagnostic, Note, SourceSpan
lazy from lc3hw.sim.model.engine import BREAK
lazy from lc3hw.toolchain.disassembler.instruction import format_instruction

EXCEPTION_VECTORS = slice(isa.INTERRUPT_TABLE, isa.INTERRUPT_TABLE + isa.ACCESS_VECTOR + 1)


@lru_cache(maxsize=16)
def _mark_unloaded_memory(extents: tuple[tuple[int, int], ...]) -> bytes:
    marks = bytearray([BREAK]) * isa.MEMORY_WORDS
    for origin, length in extents:
        marks[origin : origin + length] = bytes(length)
    return bytes(marks)


class LoadedProgram:
    """It never changes, so any number of machines can share one."""

    def __init__(
        self, images: Sequence[Image], edition: int, extensions: ExtensionSet = NO_EXTENSIONS
    ) -> None:
        """The machine has `extensions`, and also those of `images`."""
        self.images = images = link(images)
        declared = (extension for image in images for extension in image.extensions)
        self.extensions = extensions = resolve_extensions([*extensions, *declared])
        self.edition = edition = extensions.edition or edition
        self.system = load_system(images, edition, extensions)
        self.layers = (*self.system, *images)

    @cached_property
    def labels(self) -> dict[int, str]:
        """By address, for those that have one."""
        return {
            address: name
            for image in self.layers
            for name, address in reversed(list(image.symbols.items()))
            if self.find_image(address) in (image, None)
        }

    @cached_property
    def sorted_labels(self) -> list[tuple[int, str]]:
        """The address and name of each label of `images`, in ascending order."""
        return sorted((a, name) for image in self.images for name, a in image.symbols.items())

    @cached_property
    def unloaded_marks(self) -> bytes:
        """BREAK for each address that no block holds, and for the system's vector tables."""
        extents = (
            (origin, len(words))
            for image in self.layers
            for origin, words, _ in image.blocks
            if origin >= isa.SYSTEM_SPACE or image not in self.system
        )
        return _mark_unloaded_memory(tuple(extents))

    @cached_property
    def in_system(self) -> bytes:
        """For each address, 1 if it holds a word of the operating system and 0 if not."""
        flags = bytearray(isa.MEMORY_WORDS)
        for layer in self.layers:
            for origin, words, _ in layer.blocks:
                flags[origin : origin + len(words)] = bytes([layer in self.system]) * len(words)
        return bytes(flags)

    @cached_property
    def memory(self) -> array[int]:
        """The words as loaded, with 0 everywhere else."""
        memory = array("H", [0]) * isa.MEMORY_WORDS
        for origin, words, _ in (block for layer in self.layers for block in layer.blocks):
            memory[origin : origin + len(words)] = array("H", words)
        if self.extensions.stops_on_exception:
            default_tables = self.system[0].blocks[0].words
            memory[EXCEPTION_VECTORS] = array("H", default_tables[EXCEPTION_VECTORS])
        return memory

    @cached_property
    def entry_point(self) -> EntryPoint:
        start = self.extensions.start
        if start is not None and self.find_image(start) in self.images:
            return EntryPoint(start)
        return find_entry_point(self.images)

    @cached_property
    def trap_vectors(self) -> set[int]:
        """The vectors that the images' TRAP instructions, and the service routines', go through."""
        words = {word for image in self.images for block in image.blocks for word in block.words}
        vectors = {isa.TRAPVECT8(word) for word in words if word >> 8 == 0xF0}
        return vectors | {isa.TRAPS[name] for name in ("GETC", "OUT", "PUTS") if vectors}

    @property
    def return_address(self) -> int:
        """For a subroutine that is run alone: a word of the system's data, where no code runs."""
        return self.system[0].symbols["OS_MCR"]

    @cached_property
    def _images_by_label(self) -> dict[str, Image]:
        """By upper-case name: the first of `images` that has the label, or else a system image."""
        layers = (*self.system, *reversed(self.images))
        return {key: image for image in layers for key in image.spellings}

    @cached_property
    def _qualified_labels(self) -> dict[str, int]:
        """By upper-case `FILE.LABEL`, which selects among the files that define one name."""
        return {
            qualify_label(image, name).upper(): address
            for image in self.images
            for name, address in image.symbols.items()
        }

    def has_label(self, name: str) -> bool:
        key = name.upper()
        return key in self._images_by_label or "." in key and key in self._qualified_labels

    def find_label(self, name: str) -> int | None:
        """Return a label's address. Case matters only where two of one image differ in no more."""
        if not (image := self._images_by_label.get(name.upper())):
            return self._qualified_labels.get(name.upper()) if "." in name else None
        spellings = image.spellings[name.upper()]
        if len(spellings) > 1 and name not in spellings:
            raise UsageError(f"`{name}` is ambiguous: the labels are {' and '.join(spellings)}")
        return image.symbols[name if name in spellings else spellings[0]]

    @cached_property
    def _blocks(self) -> list[tuple[Image, Block] | None]:
        """None, and then every block in the order of loading."""
        return [None, *((image, block) for image in self.layers for block in image.blocks)]

    @cached_property
    def _block_indexes(self) -> array[int]:
        """For each address, the index in `_blocks` of the last block that has a word there."""
        indexes = array("I", [0]) * isa.MEMORY_WORDS
        for index, entry in enumerate(self._blocks):
            if entry:
                origin, words, _ = entry[1]
                indexes[origin : origin + len(words)] = array("I", [index]) * len(words)
        return indexes

    def _find_block(self, address: int) -> tuple[Image, Block] | None:
        is_in_memory = 0 <= address < isa.MEMORY_WORDS
        return self._blocks[self._block_indexes[address]] if is_in_memory else None

    def find_image(self, address: int) -> Image | None:
        """Return the last image loaded that has a word at `address`."""
        match = self._find_block(address)
        return match[0] if match else None

    def get_kind(self, address: int) -> int | None:
        """Return the kind of the word that was loaded at `address`, if one was."""
        match = self._find_block(address)
        return match[1].kinds[address - match[1].origin] if match else None

    def get_word(self, address: int) -> int:
        """Return the word that was loaded at `address`, or 0."""
        return self.memory[address]

    def find_line(self, address: int) -> SourceLine | None:
        image = self.find_image(address)
        return image.lines.get(address) if image else None

    def find_span(self, address: int) -> SourceSpan | None:
        """Return the statement that made the word at `address`, if its source is known."""
        image = self.find_image(address)
        return image.find_span(address) if image else None

    def create_diagnostic(
        self, message: str, address: int, help_text: str = "", notes: Sequence[Note] = ()
    ) -> Diagnostic:
        """Return an error that quotes the source line of `address`."""
        diagnostic = Diagnostic("error", "", message, help=help_text, notes=tuple(notes))
        span = self.find_span(address)
        return diagnostic._replace(file=span.file, span=span) if span else diagnostic

    def format_instruction(self, word: int, address: int) -> str:
        """Return the text of `word` at `address`, with this program's labels and extensions."""
        return format_instruction(word, address, self.labels, self.extensions.instruction_set)

    def can_fall_through(self, word: int) -> bool:
        """Whether the instruction at the next address can follow the instruction `word`."""
        return can_fall_through(word, self.extensions.instruction_set)

    def format_location(self, location: int | str) -> str:
        """Return a register's name, or an address with any label that it has."""
        if isinstance(location, str):
            return location
        return f"x{location:04X} {self.labels.get(location, '')}".rstrip()

    def parse_word(self, value: int | str) -> int:
        """Return the word that a number, its text, a label or `LABEL+N` stands for."""
        number = value if isinstance(value, int) else self.find_label(value.strip())
        if number is None:
            number = parse_number(str(value).strip())
        if number is None:
            base, _, offset = str(value).partition("+")
            if base.strip() and (word_count := parse_number(offset.strip())) is not None:
                return self.parse_word(base) + self.parse_word(word_count) & isa.WORD
            raise UsageError(f"`{value}` is neither a number nor a label of the program")
        if not -0x8000 <= number <= isa.WORD:
            raise UsageError(f"`{value}` does not fit in 16 bits")
        return number & isa.WORD

    def boot(self, state: State, start: int | str | None = None, seed: int | None = None) -> None:
        """Load a new `state`. With a `seed`, what the program never wrote is random."""
        state.pc = self.entry_point.address if start is None else self.parse_word(start)
        state.memory[:] = self.memory
        if seed is not None:
            self._randomize(state, seed)
        state.user = int(state.pc >= isa.USER_SPACE)
        if not state.user:
            state.registers[isa.SP] = state.saved_ssp

    def _randomize(self, state: State, seed: int) -> None:
        random = Random(seed)
        state.registers = [random.getrandbits(16) for _ in state.registers]
        noise = random.randbytes(2 * (isa.DEVICE_SPACE - isa.USER_SPACE))
        state.memory[isa.USER_SPACE : isa.DEVICE_SPACE] = array("H", noise)
        unwritten = state.memory[:]
        for origin, _, kinds in (block for image in self.images for block in image.blocks):
            for address, kind in enumerate(kinds, origin):
                state.memory[address] = (unwritten if kind == RESERVED else self.memory)[address]
        for origin, words, _ in (block for image in self.system for block in image.blocks):
            if origin >= isa.USER_SPACE:  # it had to move there
                state.memory[origin : origin + len(words)] = array("H", words)
