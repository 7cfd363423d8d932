"""Follows every path through a piece of the semantics, and emits WebAssembly for each."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from lc3hw.sim.engines.jit import memory_layout as layout
from lc3hw.sim.engines.jit.memory_layout import WasmArray
from lc3hw.sim.engines.jit.values import WasmValue
from lc3hw.sim.model.abstract_machine import AbstractMachine, ControlTransfer
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.word import Word

MAX_OUTPUT_PER_STEP = 256
MAX_PATH_DEPTH, MAX_PATH_COUNT = 100, 5000


class SymbolicBranch(ControlTransfer):
    """The path has reached a choice that has not been made yet."""

    def __init__(self, value: WasmValue, case_count: int) -> None:
        self.value = value
        self.case_count = case_count


class Tracer(AbstractMachine):
    """A machine whose variables are symbolic. Subclasses decide where they are stored."""

    output_size: Word

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.edition, self.protect = architecture.edition, architecture.protect
        self.variable_layout = layout.get_variable_layout(architecture)
        self._depth = self._path_count = 0
        self.code: list[Any] = []
        self._choices: list[int] = []

    @abstractmethod
    def get_variable(self, name: str) -> Word: ...

    @abstractmethod
    def set_variable(self, name: str, value: Word) -> None: ...

    @abstractmethod
    def load(self, array: WasmArray, index: Word) -> Word: ...

    @abstractmethod
    def store(self, array: WasmArray, index: Word, value: Word) -> None: ...

    def trace(self, run_path: Callable[[], None]) -> list[Any]:
        """Return code for all that `run_path` can do."""
        self._path_count = 0
        with self.forbid_new_fields():
            return self._trace_after(run_path, ())

    def _trace_after(self, run_path: Callable[[], None], choices: tuple[int, ...]) -> list[Any]:
        self.code, self._choices = [], list(reversed(choices))
        self._depth, self._path_count = len(choices), self._path_count + 1
        try:
            run_path()
        except SymbolicBranch as branch:
            code, selector, count = self.code, branch.value.wat, branch.case_count
        else:
            return self.code
        cases = [self._trace_after(run_path, (*choices, case)) for case in range(count)]
        if count == 2:
            return [*code, selector, "if", *cases[1], "else", *cases[0], "end"]
        code += ["block"] * (count + 1)
        code.append(f"(br_table {' '.join(map(str, range(count)))} {selector})")
        for index, case in enumerate(cases):
            code += ["end", *case, f"(br {count - 1 - index})"]
        return [*code, "end"]

    def choose_case(self, value: WasmValue, case_count: int) -> int:
        if not self._choices:
            if self._depth > MAX_PATH_DEPTH or self._path_count > MAX_PATH_COUNT:
                raise ValueError(
                    "the code has too many paths, since each test of a word doubles them: loop a "
                    "fixed number of times, and write `x += bit * y` for `if bit: x += y`"
                )
            raise SymbolicBranch(value, case_count)
        self.code = []  # the code before this choice has been emitted already
        return self._choices.pop()

    def load_array(self, name: str, index: Word) -> Any:
        return self.load(self.variable_layout.arrays[name], index)

    def store_array(self, name: str, index: Word, value: Word) -> None:
        self.store(self.variable_layout.arrays[name], index, value)

    def read_ram(self, address: Word) -> Word:
        return self.load(layout.RAM, address)

    def get_next_key(self) -> Word:
        if self.is_unlikely(self.keys_read == layout.KEYS.length - 1):
            self.end_slice()
        return self.load(layout.KEYS, self.keys_read)

    def write_output(self, byte: Word) -> None:
        size = self.output_size
        if self.is_unlikely(size >= layout.OUTPUT.length - MAX_OUTPUT_PER_STEP):
            self.end_slice()
        self.store(layout.OUTPUT, size, byte)
        self.output_size = size + 1


def _create_property(name: str) -> property:
    return property(lambda m: m.get_variable(name), lambda m, value: m.set_variable(name, value))


for _name in layout.FIXED_SLOTS:
    setattr(Tracer, _name, _create_property(_name))
