"""The machine's state in the protocol's terms: frames, variables, memory and instructions."""

import base64
import os
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import takewhile

from lc3hw import isa
from lc3hw.errors import UsageError
from lc3hw.sim.debugger.dap.connection import Json
from lc3hw.sim.debugger.debugger import Debugger
from lc3hw.sim.debugger.values import PRINTABLE, format_named_value
from lc3hw.sim.runtime.machine import REGISTERS
from lc3hw.sim.runtime.machine_config import Location
from lc3hw.toolchain.objects.image import INSTRUCTION

SCOPES = {1: "Registers", 2: "Data", 3: "Stack"}
STACK_WORD_COUNT, PREVIEW_LENGTH, MAX_INSTRUCTION_COUNT = 16, 60, 2 * isa.MEMORY_WORDS
DEFAULT_FRAME_COUNT, STACK_TIMEOUT = 100, 1.0


def format_reference(address: int) -> str:
    """A memory reference is the address of a word."""
    return f"0x{address:04X}"


class Inspector:
    def __init__(self, debugger: Debugger, first_line: int, first_column: int) -> None:
        self.debugger, self.first_line, self.first_column = debugger, first_line, first_column
        self.machine, self.program = debugger.machine, debugger.machine.program
        self._ranges: dict[int, range] = {}  #: by variable reference, the words of an array

    def locate(self, address: int, source_key: str = "source") -> Json:
        """Return the source and line of `address`, if it has any."""
        if not (line := self.program.find_line(address)):
            return {}
        source: Json = {"name": os.path.basename(line.file), "path": os.path.abspath(line.file)}
        if (image := self.program.find_image(address)) in self.program.system:
            reference = self.program.system.index(image) + 1
            source = {"name": line.file, "sourceReference": reference}
            source["presentationHint"] = "deemphasize"
        return {source_key: source, "line": line.number - 1 + self.first_line}

    def get_system_source(self, reference: int) -> str:
        if not 0 < reference <= len(self.program.system):
            raise UsageError(f"there is no source with the reference {reference}")
        return "\n".join(self.program.system[reference - 1].source)

    def get_frames(self, start: int, count: int) -> list[Json]:
        end = start + (count or DEFAULT_FRAME_COUNT)
        frames = self.debugger.get_call_stack(end, STACK_TIMEOUT)[start:end]
        return [
            {
                "id": index,
                "name": f"{name} (interrupt)" if is_interrupt else name or "?",
                "line": 0,
                "column": self.first_column if self.program.find_line(address) else 0,
                "instructionPointerReference": format_reference(address),
                **self.locate(address),
            }
            for index, (name, address, is_interrupt) in enumerate(frames, start + 1)
        ]

    def list_variables(self, reference: int) -> dict[str, Location | range]:
        """Return the children of a scope or an array, by name."""
        match SCOPES.get(reference):
            case "Registers":
                return {name: name for name in (*REGISTERS, "CC")}
            case "Data":
                return dict(self._iterate_data())
            case "Stack":
                top = self.machine["R6"]
                return {f"[R6+{n}]": top + n & isa.WORD for n in range(STACK_WORD_COUNT)}
        if reference not in self._ranges:
            raise UsageError(f"there are no variables with the reference {reference}")
        return {f"[{index}]": address for index, address in enumerate(self._ranges[reference])}

    def _iterate_data(self) -> Iterator[tuple[str, int | range]]:
        """Yield each label of data, with its words up to the next label or instruction."""
        program, labels = self.program, self.program.sorted_labels

        def is_data(address: int) -> bool:
            kind = program.get_kind(address)
            return kind not in (None, INSTRUCTION) and not program.in_system[address]

        for start, name in labels:
            index = bisect_right(labels, start, key=lambda label: label[0])
            end = labels[index][0] if index < len(labels) else isa.MEMORY_WORDS
            if word_count := len(list(takewhile(is_data, range(start, end)))):
                if program.find_label(name) != start:  # another file's has that name
                    name = f"{name} (x{start:04X})"
                yield name, start if word_count == 1 else range(start, start + word_count)

    def describe_variable(self, target: Location | range) -> Json:
        if isinstance(target, range):
            reference = len(SCOPES) + 1 + target.start + (min(len(target), 0x3FFF) << 16)
            self._ranges[reference] = target
            return {
                "value": self._format_preview(target),
                "variablesReference": reference,
                "indexedVariables": len(target),
                "memoryReference": format_reference(target.start),
            }
        word = self.machine["PSR" if target == "CC" else target]
        address = format_reference(target if isinstance(target, int) else word)
        value = format_named_value(str(target), word)
        return {"value": value, "variablesReference": 0, "memoryReference": address}

    def _format_preview(self, addresses: range) -> str:
        words = self.machine.read(addresses.start, min(len(addresses), PREVIEW_LENGTH))
        text = "".join(map(chr, takewhile(lambda word: word in PRINTABLE or word == 10, words)))
        if text and not any(words[len(text) :][:1]):
            return '"{}"'.format(text.replace("\n", "\\n"))
        numbers = ", ".join(str(isa.to_signed(word)) for word in words[:8])
        return f"[{numbers}{', ...' if len(addresses) > 8 else ''}]"

    def evaluate(self, expression: str) -> Json:
        """A label of an array, or a range, gives an array."""
        values = self.debugger.evaluator.inspect_expression(expression)
        (location, word), is_register = values[0], values[0][0] in (*REGISTERS, "CC")
        if not (is_register or isinstance(location, int)):
            return {"value": format_named_value("", word), "variablesReference": 0}
        target: Location | range = location
        if isinstance(location, int) and len(values) > 1:
            target = range(location, location + len(values))
        elif isinstance(location, int):
            data = {name.upper(): words for name, words in self._iterate_data()}
            target = data.get(expression.strip().upper(), location)
        return self.describe_variable(target)

    def resolve_reference(self, reference: str) -> int:
        return self.debugger.evaluator.resolve_address(reference)

    def read_memory(self, reference: str, offset: int, count: int) -> Json:
        """Each word is two bytes, the high one first."""
        start = 2 * self.resolve_reference(reference) + offset
        end = min(start + max(count, 0), 2 * isa.MEMORY_WORDS) if start >= 0 else 0
        words = (
            self.machine.read(start // 2, (end + 1) // 2 - start // 2) if 0 <= start < end else []
        )
        data = struct.pack(f">{len(words)}H", *words)[start % 2 :][: max(end - start, 0)]
        body = {
            "address": format_reference(max(start // 2, 0)),
            "unreadableBytes": count - len(data),
        }
        return body | {"data": base64.b64encode(data).decode()}

    def disassemble(self, start: int, count: int) -> Iterator[Json]:
        if count > MAX_INSTRUCTION_COUNT:
            raise UsageError(f"`instructionCount` must be at most {MAX_INSTRUCTION_COUNT:,}")
        for address in range(start, start + count):
            if not 0 <= address < isa.MEMORY_WORDS:  # the protocol needs exactly `count` items
                yield {"address": "-1", "instruction": "", "presentationHint": "invalid"}
                continue
            word, label = self.machine[address], self.program.labels.get(address)
            yield {
                "address": format_reference(address),
                "instructionBytes": f"{word:04X}",
                "instruction": self.program.format_instruction(word, address),
                **({"symbol": label} if label else {}),
                **self.locate(address, "location"),
            }
