"""A whole image as readable source, which assembles back to the same words."""

import re
from collections.abc import Iterator
from itertools import islice

from lc3hw import isa
from lc3hw.extensions.loader import is_builtin
from lc3hw.isa.instruction_table import InstructionSpec
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.assembler import lexer
from lc3hw.toolchain.assembler.mnemonics import (
    FOREIGN_MNEMONICS,
    build_mnemonic_table,
)
from lc3hw.toolchain.assembler.parser import is_portable_label
from lc3hw.toolchain.disassembler.instruction import format_operands, get_target_address
from lc3hw.toolchain.editor.formatter import format_source
from lc3hw.toolchain.objects.image import INSTRUCTION, UNKNOWN, Block, Image

_ESCAPED = {lexer.ESCAPES[letter]: "\\" + letter for letter in 'nrtabe\\"'}
_STRING = re.compile(r"[ -~\n\r\t\a\x08\x1b\x80-\xf4]+\0?|\0+")
_MAX_STRING_LENGTH = 20_000  # so that its line stays within the limit when all of it is escaped
_TERMINATORS = ("BR", "RET", "JMP", "RTI", "HALT")
_TABLES_END = isa.SYSTEM_SPACE
_MAX_ROUTINE_SCAN_LENGTH = 200


def disassemble(image: Image) -> str:
    """Return source for `image`. A target that has no symbol gets a generated label."""
    disassembler = _ImageDisassembler(image)
    disassembler.find_code()
    disassembler.assign_labels()
    return format_source("\n".join(disassembler.generate_lines()), extensions=image.extensions)


class _ImageDisassembler:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.instruction_set = instruction_set = image.extensions.instruction_set
        self.decode_word = instruction_set.decode_word
        self.mnemonics = build_mnemonic_table(instruction_set)
        self.words = {a: w for b in image.blocks for a, w in enumerate(b.words, b.origin)}
        self.kinds = {a: k for b in image.blocks for a, k in enumerate(b.kinds, b.origin)}
        self.code: dict[int, InstructionSpec] = {}
        self.pointers: set[int] = set()  #: addresses of words that hold the address of code
        self.labels: dict[int, list[str]] = {}

    def find_code(self) -> None:
        """Find the instructions: by their kind if it is known, otherwise by control flow."""
        for address, kind in self.kinds.items():
            if kind == INSTRUCTION and (spec := self.decode_word(self.words[address])):
                self.code[address] = spec
        for address, word in self.words.items():
            if address < _TABLES_END <= word and word in self.words:
                self.pointers.add(address)
                self._trace_control_flow(word)
        for origin, _, _ in self.image.blocks:
            if origin == isa.USER_SPACE or (origin >= _TABLES_END and self._is_routine(origin)):
                self._trace_control_flow(origin)
        # The remaining words may be reached through jump tables or from other files.
        data = {self._get_target(a) for a, spec in self.code.items() if len(spec.operands) == 2}
        for address in self.words:
            after_gap = address - 1 in self.code or not self._decode_unknown_word(address - 1)
            is_candidate = address >= _TABLES_END and after_gap and address not in data
            if is_candidate and self._is_routine(address):
                self._trace_control_flow(address)

    def _decode_unknown_word(self, address: int) -> InstructionSpec | None:
        """Decode a word of unknown kind. Words below x0200 would be no-ops, so they are data."""
        word = self.words.get(address, 0)
        return self.decode_word(word) if word >= 0x200 and self.kinds[address] == UNKNOWN else None

    def _is_terminator(self, spec: InstructionSpec, address: int) -> bool:
        if added := self.instruction_set.find_added_spec(self.words[address]):
            return added.falls_through is False
        return spec.name in _TERMINATORS

    def _is_routine(self, start: int) -> bool:
        """Return whether several instructions begin at `start` and end in a jump or HALT."""
        for address in range(start, start + _MAX_ROUTINE_SCAN_LENGTH):
            spec = self._decode_unknown_word(address)
            if spec is None or address in self.code:
                return spec is not None and address > start + 1
            if self._is_terminator(spec, address):
                return address > start + 1 or (spec.name != "BR" and address > start)
        return True

    def _trace_control_flow(self, start: int) -> None:
        worklist = [start]
        while worklist:
            address = worklist.pop()
            while address not in self.code and (spec := self._decode_unknown_word(address)):
                self.code[address] = spec
                if len(spec.operands) == 1 and (target := self._get_target(address)) is not None:
                    worklist.append(target)
                if spec.name in ("JMP", "JSRR") and (pointer := self._find_jump_pointer(address)):
                    self.pointers.add(pointer)
                    worklist.append(self.words[pointer])
                if self._is_terminator(spec, address):
                    break
                address += 1

    def _find_jump_pointer(self, jump: int) -> int | None:
        """Return the address of POINTER, if `jump` goes through R after `LD R, POINTER`."""
        load = self.code.get(jump - 1)
        if load and load.name == "LD" and isa.DR(self.words[jump - 1]) == isa.SR1(self.words[jump]):
            pointer = self._get_target(jump - 1)
            return pointer if pointer in self.words else None
        return None

    def _get_target(self, address: int) -> int | None:
        return get_target_address(self.code[address], self.words[address], address)

    def assign_labels(self) -> None:
        ends = {b.origin + len(b.words) for b in self.image.blocks}
        used_keys: set[str] = set()

        def add_label(address: int, label: str) -> None:
            self.labels.setdefault(address, []).append(label)
            used_keys.add(label.upper())

        for label, address in islice(self.image.symbols.items(), isa.MEMORY_WORDS):
            is_loaded = address in self.words or address in ends
            if is_loaded and is_portable_label(label, self.mnemonics):
                add_label(address, label)
        targets = [(self._get_target(address), spec.name) for address, spec in self.code.items()]
        targets += [(self.words[pointer], "JSR") for pointer in self.pointers]
        for target, mnemonic in sorted(targets, key=lambda pair: pair[1] != "JSR"):
            if (
                target is not None
                and target not in self.labels
                and (target in self.words or target in ends)
            ):
                role = "DATA" if target not in self.code else "SUB" if mnemonic == "JSR" else "L"
                label = f"{role}_{target:04X}"
                while label in used_keys:
                    label += "_"
                add_label(target, label)

    def generate_lines(self) -> Iterator[str]:
        yield f"; {' '.join(escape_control_characters(self.image.name).split())}"
        yield from self._generate_declarations()
        end_labels = {a: names for a, names in self.labels.items() if a not in self.words}
        for block in self.image.blocks:
            yield f"\n.ORIG x{block.origin:04X}"
            for address, text, comment in self._generate_statements(block):
                *others, label = self.labels.get(address, [""])
                yield from map(_format_lone_label, others)
                yield f"{label} {text} ; x{address:04X}{comment}"
            yield from map(_format_lone_label, end_labels.pop(block.origin + len(block.words), []))
            yield ".END"

    def _generate_declarations(self) -> Iterator[str]:
        """Name each extension, unless it is implied or only has instructions that are unused."""
        used_specs = set(self.code.values())
        needed = [
            extension
            for extension in self.image.extensions
            if extension.devices
            or extension.framebuffer
            or extension.edition
            or any(i.replaces or i.spec in used_specs for i in extension.instructions)
            or extension.traps
            or extension.start is not None
            or extension.stops_on_exception
        ]
        implied = {name for e in needed if is_builtin(e) for name in e.requires}
        for extension in needed:
            if not is_builtin(extension):
                yield f"; Needs the extension `{extension.name}`: pass its file with --extension."
            elif extension.name not in implied:
                yield f";@extension {extension.name}"

    def _generate_statements(self, block: Block) -> Iterator[tuple[int, str, str]]:
        address, end = block.origin, block.origin + len(block.words)
        while address < end:
            end_address = address + 1
            if spec := self.code.get(address):
                target = self._get_target(address)
                names = [""] if target is None else self.labels.get(target, [""])
                operands = format_operands(spec, self.words[address], names[-1])
                comment = f", to x{target:04X}" if target is not None and not names[-1] else ""
                yield address, f"{spec.name} {operands}", comment
            else:
                while (
                    end_address < end
                    and end_address not in self.code
                    and end_address not in self.labels
                ):
                    end_address += 1
                yield from self._generate_data(address, end_address)
            address = end_address

    def _generate_data(self, start: int, end_address: int) -> Iterator[tuple[int, str, str]]:
        """Yield strings, runs of zeros and single values for a range with no inner label."""
        text = "".join(chr(min(self.words[a], 0x100)) for a in range(start, end_address))
        offset = 0
        for match in _STRING.finditer(text):
            run, address = match[0], start + match.start()
            if run[0] == "\0":
                statement = f".BLKW {len(run)}" if 1 < len(run) <= isa.WORD else ""
            elif (
                run[-1] == "\0"
                and (len(run) > 3 or address == start)
                and len(run) < _MAX_STRING_LENGTH
            ):
                statement = _format_stringz(run[:-1])
            else:
                continue
            if statement:
                yield from map(self._format_fill, range(start + offset, address))
                yield address, statement, ""
                offset = match.end()
        yield from map(self._format_fill, range(start + offset, end_address))

    def _format_fill(self, address: int) -> tuple[int, str, str]:
        word = self.words[address]
        if word in self.labels and (address in self.pointers or word >= isa.USER_SPACE):
            return address, f".FILL {self.labels[word][-1]}", ""
        value = isa.to_signed(word)
        comment = f", '{chr(word)}'" if 0x20 <= word < 0x7F else ""
        return address, f".FILL #{value}" if abs(value) < 0x200 else f".FILL x{word:04X}", comment


def _format_lone_label(label: str) -> str:
    """Add the colon that another assembler's mnemonic needs to be a label on its own line."""
    return f"{label}:" if label.upper() in FOREIGN_MNEMONICS else label


def _format_stringz(run: str) -> str:
    """Return the directive for the bytes in `run`, or an empty string if they are not UTF-8."""
    try:
        text = run.encode("latin-1").decode()
    except UnicodeDecodeError:
        return ""
    escaped = (
        _ESCAPED.get(ord(c), c if c.isprintable() else "".join(f"\\x{b:02X}" for b in c.encode()))
        for c in text
    )
    return f'.STRINGZ "{"".join(escaped)}"'
