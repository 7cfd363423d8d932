"""A test of each step, written once in `Word`s, so that it runs in Python and as machine code."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from lc3hw.sim.model.trace_record import Column

MAX_CONDITION_VARIABLES, MAX_CONDITION_TABLES = 256, 2


class StepView(ABC):
    """A step that has just ended. Every value is a `Word`."""

    variables: list[Any]  #: the condition's, which it may assign
    #: 1 once `read_word` has been given a device's address, which only Python can read.
    is_uncertain: Any = 0

    @abstractmethod
    def get_field(self, column: int) -> Any:
        """Return a field of the step's trace record."""

    @abstractmethod
    def has_changed(self, register_number: int) -> Any: ...

    @abstractmethod
    def read_word(self, address: Any) -> Any: ...

    def look_up(self, table: Sequence[int], address: Any) -> Any:
        """Index a table that has an entry for each address."""
        return table[address]

    def may_hold(self, condition: Any) -> bool:
        """As `AbstractMachine.may_hold`."""
        return bool(condition)

    def __getitem__(self, index: int) -> Any:
        """Return R0 to R7, PC or PSR."""
        return self.get_field(Column.R0 + index)


class StopCondition(Protocol):
    """A fast engine ends its slice after a step that meets it or is uncertain.

    That step's assignments to `variables` are discarded.
    """

    variables: list[int]
    key: Hashable  #: conditions with equal keys differ only in their variables

    def is_met(self, step: StepView) -> Any:
        """Return 0 or 1. It must not branch on a word, except through `is_zero` and `may_hold`."""


def is_zero(word: Any) -> bool:
    """Whether `word` is 0 and known to be, so that the code that depends on it can be skipped."""
    return isinstance(word, int) and not word
