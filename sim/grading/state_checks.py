"""The checks of registers and memory at the end of a run."""

from collections.abc import Iterator

from lc3hw import isa
from lc3hw.sim.grading.case import Case
from lc3hw.sim.grading.differences import describe_word_mismatches
from lc3hw.sim.runtime.locations import CC, CONDITION_CODES, is_pointer_expression
from lc3hw.sim.runtime.machine import Machine
from lc3hw.sim.runtime.machine_config import Location
from lc3hw.sim.runtime.run_config import REGISTER_NUMBERS


class StateChecks:
    """The constructor resolves the case's labels, so that a missing one raises before the run."""

    def __init__(self, case: Case, machine: Machine) -> None:
        self.machine = machine
        parse_word, registers = machine.program.parse_word, machine.state.registers
        self.expectations = [(name, [*map(parse_word, words)]) for name, words in case.expect]
        for name, words in self.expectations:
            if name not in REGISTER_NUMBERS:  # a pointer is followed again after the run
                machine.resolve_locations(name, 1 if is_pointer_expression(name) else len(words))
        self.return_value = None if case.returns is None else parse_word(case.returns)
        self.preserved: list[tuple[str, Location, list[int]]] = []
        for name, length in case.preserve:
            if name in REGISTER_NUMBERS:
                word = registers[REGISTER_NUMBERS[name]]
                if name == "R6" and (case.returns is not None or ("returns", 0) in case.compare):
                    word = word - 1 & isa.WORD  # the result is on top
                self.preserved.append((name, name, [word]))
            else:
                location = machine.resolve_locations(name, length)[0]
                self.preserved.append((name, location, machine.read(location, length)))

    def find_problems(self) -> list[str]:
        """Registers are read directly, since the checks of `Machine`'s arguments are slow."""
        machine, problems = self.machine, list[str]()
        registers = machine.state.registers
        for name, words in self.expectations:
            number = REGISTER_NUMBERS.get(name)
            if number is None or registers[number] != words[0] or machine.strict:
                problems += self.check_words(name, name, words)
        if self.return_value is not None:
            name = f"the top of the stack (x{registers[isa.SP]:04X})"
            problems += self.check_words(name, registers[isa.SP], [self.return_value])
        for name, location, words in self.preserved:
            number = REGISTER_NUMBERS.get(name)
            actual = machine.read(location, len(words)) if number is None else [registers[number]]
            if actual != words:
                problems += _describe_mismatch(name, location, words, actual, " was not preserved")
        return problems

    def check_words(self, name: str, location: Location, expected: list[int]) -> Iterator[str]:
        machine = self.machine
        targets = machine.resolve_locations(location, len(expected))
        if (actual := machine.read(targets[0], len(expected))) != expected:
            is_indirect = (
                name == location and isinstance(targets[0], int) and is_pointer_expression(name)
            )
            remark = f" (from x{targets[0]:04X})" if is_indirect else ""
            yield from _describe_mismatch(name, targets[0], expected, actual, remark)
        elif machine.strict and targets != [CC]:
            origins = map(machine.strict.find_uninitialized_origin, targets)
            if origin := next(filter(None, origins), None):
                cause = f"it depends on {origin}, which nothing has written"
                yield f"{name} is right only by luck: {cause}"


def _describe_mismatch(
    name: str, location: Location, expected: list[int], actual: list[int], remark: str
) -> Iterator[str]:
    if location == CC:
        yield f"CC{remark}: expected {format_codes(expected[0])}, got {format_codes(actual[0])}"
    else:
        yield from describe_word_mismatches(name, expected, actual, remark)


def format_codes(bits: int) -> str:
    return "".join(letter for letter, bit in CONDITION_CODES.items() if bits & bit) or "none"
