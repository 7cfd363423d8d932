"""The program as the page shows it: rows of source, and the instruction that each step runs."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from lc3hw.hdl.control.word import FETCH
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.view.recorder import SignalRecording
from lc3hw.text import escape_control_characters
from lc3hw.toolchain.objects.image import UNKNOWN, Image

MAX_LABEL_WIDTH = 12  #: of the label column of a disassembly


class Row(NamedTuple):
    number: int | None  #: of the source line; 0 for the heading of a file
    text: str
    address: int = 0
    size: int = 0  #: the number of words that it assembled to
    label_address: int | None = None  #: for a line that has only a label


def get_file_name(image: Image) -> str:
    """Return the name without its directory, which a published page should not disclose."""
    return escape_control_characters(os.path.basename(image.name))


def iterate_source_rows(image: Image, program: LoadedProgram) -> Iterator[Row]:
    addresses: dict[int, list[int]] = {}
    for address, line in image.lines.items():
        addresses.setdefault(line.number, []).append(address)
    for number, text in enumerate(image.source, 1):
        line_addresses = addresses.get(number, [])
        # A .bin or .hex file has machine code as its source.
        if line_addresses and program.get_kind(line_addresses[0]) == UNKNOWN:
            instruction = program.format_instruction(
                program.get_word(line_addresses[0]), line_addresses[0]
            )
            text = f"{text.rstrip()}  [{instruction}]"
        first_word = re.split(r"[\s:;,]", text.lstrip(), maxsplit=1)[0]
        yield Row(
            number,
            escape_control_characters(text.rstrip()),
            min(line_addresses, default=0),
            len(line_addresses),
            None if line_addresses else image.symbols.get(first_word),
        )


def iterate_disassembly_rows(image: Image, program: LoadedProgram) -> Iterator[Row]:
    width = min(max(map(len, image.symbols), default=0), MAX_LABEL_WIDTH)
    for block in image.blocks:
        for address, word in enumerate(block.words, block.origin):
            label = program.labels.get(address, "")
            text = program.format_instruction(word, address)
            yield Row(
                None,
                escape_control_characters(f"{label:<{width}} {text:<18} ; x{word:04X}"),
                address,
                1,
            )


class Listing:
    """The rows of the program's files, and then of the operating system's."""

    def __init__(self, program: LoadedProgram) -> None:
        self.program = program
        self.files: list[str] = []
        self.rows: list[dict[str, Any]] = []
        self.row_indexes: dict[tuple[Image | None, int], int] = {}  #: by image and address
        for image in (*program.images, *reversed(program.system)):
            self._add_image(image)

    def _add_image(self, image: Image) -> None:
        name = get_file_name(image)
        if image in self.program.system:
            name += " (operating system)"
        iterate_rows = iterate_source_rows if image.source else iterate_disassembly_rows
        for row in (Row(0, name), *iterate_rows(image, self.program)):
            for address in range(row.address, row.address + row.size):
                self.row_indexes[image, address] = len(self.rows)
            self.rows.append(row._asdict() | {"file": len(self.files)})
        self.files.append(name)

    def describe_instruction(
        self, address: int, word: int | None, interrupt: bool
    ) -> dict[str, Any]:
        image = self.program.find_image(address)
        if word is not None:
            text = escape_control_characters(self.program.format_instruction(word, address))
        else:
            text = "interrupt" if interrupt else "no instruction fetched"
        return {
            "address": address,
            "word": word,
            "text": text,
            "interrupt": interrupt,
            "system": image in self.program.system and not interrupt,
            "row": self.row_indexes.get((image, address)),
        }


def build_program_data(listing: Listing) -> dict[str, Any]:
    labels = listing.program.labels
    return {
        "files": listing.files,
        "rows": listing.rows,
        "labels": {address: escape_control_characters(name) for address, name in labels.items()},
    }


def build_step_data(recording: SignalRecording, listing: Listing) -> dict[str, Any]:
    """Return the steps for recording.js. A step starts at state 18 or at index 0."""
    columns = recording.columns
    states, instructions = columns["state"], []

    @cache
    def intern_instruction(address: int, word: int | None, interrupt: bool) -> int:
        instructions.append(listing.describe_instruction(address, word, interrupt))
        return len(instructions) - 1

    boundaries = [index for index, state in enumerate(states) if state == FETCH or index == 0]
    starts, instruction_indexes = [], []
    for start, end in pairwise([*boundaries, len(states)]):
        if start >= recording.length:
            break
        # The `step.*` signals are valid from the second cycle of a step to the first of the next.
        final_index = min(end, len(states) - 1)
        address = columns["PC" if states[start] == FETCH else "step.address"][start]
        word = columns["step.word"][final_index] if columns["step.fetched"][final_index] else None
        starts.append(start)
        instruction_indexes.append(
            intern_instruction(address, word, bool(columns["step.interrupt"][final_index]))
        )
    return {
        "instructions": instructions,
        "step_starts": starts,
        "step_instructions": instruction_indexes,
    }
