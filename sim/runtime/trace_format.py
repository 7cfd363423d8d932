"""The text of a trace line: its instruction, changes and source, less any trailing spaces."""

from functools import lru_cache

from lc3hw import isa
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.loaded_program import LoadedProgram
from lc3hw.sim.model.trace_record import RECORD_WORDS, Column
from lc3hw.text import escape_control_characters

#: For the `%` operator. It is as wide as the digits that replace it, so a template can be padded.
PLACEHOLDER = "%04X"


class TraceFormat:
    """`interrupt_priority` is 0, except for the entry into an interrupt handler."""

    def __init__(self, program: LoadedProgram, architecture: Architecture) -> None:
        self.program, self.architecture = program, architecture

    def format_instruction(self, address: int, word: int, interrupt_priority: int) -> str:
        if interrupt_priority:
            device, _ = self.architecture.find_interrupt_source(interrupt_priority)
            return f"x{address:04X}  {device + ' interrupt':<31}"
        text = self.program.format_instruction(word, address)
        return escape_control_characters(f"x{address:04X}  x{word:04X}  {text:<24}")

    def format_source(self, address: int, interrupt_priority: int) -> str:
        if interrupt_priority or not (line := self.program.find_line(address)):
            return ""
        text = " ".join(line.text.split())
        return escape_control_characters(f"{line.file}:{line.number}: {text}")


@lru_cache(maxsize=4096)
def create_changes_template(
    register_mask: int, store_count: int, old_psr: int, psr: int
) -> tuple[str, tuple[int, ...]]:
    """Return what a step changed, and the columns of its record that replace each PLACEHOLDER.

    `register_mask` has a bit for each register that changed.
    """
    numbers = [number for number in range(8) if register_mask >> number & 1]
    store_columns = range(Column.STORE_ADDRESS_0, RECORD_WORDS)[: 2 * store_count]
    changes = [f"R{number}=x{PLACEHOLDER}" for number in numbers]
    changes += [f"M[x{PLACEHOLDER}]=x{PLACEHOLDER}"] * (len(store_columns) // 2)
    if (psr ^ old_psr) & ~isa.PSR_CC.mask:
        changes.append(f"PSR=x{psr:04X}")
    elif psr != old_psr:
        changes.append(f"CC={isa.format_condition_codes(psr)}")
    columns = (*(Column.R0 + number for number in numbers), *store_columns)
    return f" {' '.join(changes):<22} ", columns
