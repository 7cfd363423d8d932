"""The interface that the semantics are written against, and that each back end implements.

Code that tests a symbolic `Word` is run again for each answer, so it must do nothing but act on the
machine.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lc3hw.isa import N, P, Z
from lc3hw.sim.model.architecture import Architecture
from lc3hw.sim.model.variables import UndeclaredFieldError
from lc3hw.sim.model.word import Word


class ControlTransfer(BaseException):
    """Abandons a path through the semantics. Like SystemExit, it is no error in their code."""


class AbstractMachine(ABC):
    """Its attributes are the `Word`s of its architecture's `variables` and `slice_variables`."""

    architecture: Architecture
    edition: int
    protect: bool
    registers: Any  #: eight `Word`s, indexed by a `Word`
    next_event_time: Word
    limit: Word

    if TYPE_CHECKING:  # a variable is any attribute that is not declared otherwise

        def __getattr__(self, name: str) -> Word: ...
        def __setattr__(self, name: str, value: Any) -> None: ...

    @abstractmethod
    def read(self, address: Word) -> Word:
        """Read RAM or, at a device's address, call `bus.read`."""

    @abstractmethod
    def write(self, address: Word, word: Word) -> None:
        """Write RAM or, at a device's address, call `bus.write`."""

    @abstractmethod
    def read_ram(self, address: Word) -> Word: ...

    @abstractmethod
    def write_ram(self, address: Word, word: Word) -> None: ...

    @abstractmethod
    def get_next_key(self) -> Word:
        """Return the key numbered `keys_read`."""

    @abstractmethod
    def write_output(self, byte: Word) -> None: ...

    def get_variable(self, name: str) -> Word:
        word: Word = getattr(self, name)
        return word

    def set_variable(self, name: str, value: Word) -> None:
        setattr(self, name, value)

    def load_array(self, name: str, index: Word) -> Any:
        """Read one of the architecture's `arrays`."""
        raise NotImplementedError

    def store_array(self, name: str, index: Word, value: Word) -> None:
        raise NotImplementedError

    def request_device_poll(self) -> None:
        """Have the devices polled, and interrupts sampled, before the next instruction."""
        self.next_event_time = 0

    def end_slice(self) -> None:
        """Make this step the last."""
        self.limit = 0
        self.request_device_poll()

    @contextmanager
    def forbid_new_fields(self) -> Iterator[None]:
        """Raise if the block assigns an undeclared variable, which no engine would carry over."""
        field_count = len(vars(self))
        yield
        for name in list(vars(self))[field_count:]:
            delattr(self, name)
            raise UndeclaredFieldError(name)

    # These mean no more than they say here. Code generators override them to optimise.

    def set_cc(self, result: Word) -> None:
        self.cc = get_condition_codes(result)

    def decode(self, word: Word) -> Word:
        """Return `word`, which was fetched as an instruction."""
        return word

    def jump(self, target: Word) -> None:
        """Go to an address that other code may also reach: a routine, or back from one."""
        self.pc = target

    def is_unlikely(self, condition: Word) -> bool:
        """Return the truth of a `condition` that seldom holds."""
        return bool(condition)

    def may_hold(self, condition: Word) -> bool:
        """Guard code that has no effect unless a rare `condition` holds. True is always right."""
        return self.is_unlikely(condition)

    def store_common(self, word: Any) -> Any:
        """Return a `word` that is about to be used several times."""
        return word

    def call(self, function: Callable[..., Word | None], *arguments: Word) -> Any:
        """Run a part of the semantics that is too long to inline at each use."""
        return function(self, *arguments)


def get_condition_codes(result: Word) -> Word:
    return P + (N - P) * (result >> 15) + (Z - P) * (result == 0)
