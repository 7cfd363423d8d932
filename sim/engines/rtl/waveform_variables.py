"""The variables of a waveform, and the choice among them."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial

from lc3hw.arguments import create_argument_error
from lc3hw.errors import UsageError
from lc3hw.hdl.control.transfers import format_register_transfer
from lc3hw.hdl.control.word import ControlField, Micro
from lc3hw.sim.engines.rtl.engine import HardwareEngine
from lc3hw.sim.engines.rtl.testbench import CURRENT_STEP
from lc3hw.sim.engines.rtl.vcd import CLOCK, CYCLE, TOP_SCOPE, VcdVariable
from lc3hw.toolchain.disassembler.instruction import format_instruction

THIRD_EDITION_ONLY = ("ACV", "Table")


def create_variables(hardware: HardwareEngine, labels: Mapping[int, str]) -> list[VcdVariable]:
    """Return the instruction and the transfer as text, then the signals of each module."""

    def format_step(address: int, word: int, is_fetched: int, is_interrupt: int) -> str:
        if is_interrupt:
            return "interrupt"
        if not is_fetched:
            return f"fetch x{address:04X}"
        return format_instruction(word, address, labels, hardware.extensions.instruction_set)

    def format_transfer(state: int) -> str:
        return format_register_transfer(hardware.microcode.get(state, Micro()), hardware.edition)

    variables = [
        VcdVariable((), "instruction", tuple(CURRENT_STEP), 0, format_step, key="step"),
        VcdVariable((), "transfer", ("state",), 0, format_transfer, key="control"),
    ]
    fields = {field.name: field for field in hardware.control_fields}
    for module, names in hardware.names_by_module.items():
        for name in names:
            if hardware.edition == 2 and name in THIRD_EDITION_ONLY:
                continue
            key = "control" if name in fields or name == "state" else None
            scope, width = tuple(module.split(".")), hardware.widths[name]
            variable = VcdVariable(scope, name, (name,), width, key=key)
            if name in fields and fields[name].choices:
                format_choice = partial(_format_choice, fields[name])
                variables.append(variable._replace(width=0, format_value=format_choice))
                variable = variable._replace(name=f"{name}.code")
            variables.append(variable)
    return variables


def _format_choice(field: ControlField, code: int) -> str:
    return field.choices[code].label


def select_variables(variables: Sequence[VcdVariable], signals: Sequence[str]) -> list[VcdVariable]:
    """Return the variables that `signals` chooses. Each item may be a list, with commas."""
    items = [signals] if isinstance(signals, str) else signals
    if not isinstance(items, Sequence) or not all(isinstance(item, str) for item in items):
        raise create_argument_error("signals", signals, "a list of names")
    patterns = [pattern for item in items for pattern in re.findall(r"[^,\s]+", item)]
    if not patterns:
        raise UsageError("`signals` names no signal", options=["signals"])
    selected: set[VcdVariable] = set()
    for pattern in patterns:
        selected.update(_find_variables([CLOCK, CYCLE, *variables], pattern))
    return [variable for variable in variables if variable in selected]


def _find_variables(variables: Sequence[VcdVariable], pattern: str) -> list[VcdVariable]:
    """Match `pattern` with names or, if none matches, with scopes and paths."""
    folded = _fold_name(pattern)
    for get_names in _get_own_names, _get_path_segments:
        if matches := [
            variable
            for variable in variables
            if any(fnmatchcase(_fold_name(name), folded) for name in get_names(variable))
        ]:
            return matches
    names = {_fold_name(name): name for v in variables for name in (*v.scope, v.identifier)}
    hints = "".join(f": is it {names[hint]}?" for hint in get_close_matches(folded[:40], names, 1))
    raise UsageError(
        f"`signals` has {pattern!r}, which matches no signal or scope{hints}", options=["signals"]
    )


def _get_own_names(variable: VcdVariable) -> list[str]:
    """A mux's name also chooses its numeric form."""
    return [variable.name, variable.name.removesuffix(".code")]


def _get_path_segments(variable: VcdVariable) -> list[str]:
    """Return each run of consecutive parts of the path, such as `cpu.alu` and `alu.ALU_out`."""
    parts = (TOP_SCOPE, *variable.scope, variable.name)
    return [".".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)]


def _fold_name(name: str) -> str:
    """Ignore case, and accept the book's LD.MAR for LD_MAR. In brackets, `-` makes a range."""
    return re.sub(r"\.|-(?![^\[]*\])", "_", name.lower())
