"""The interface of a cycle-based simulator, for any design with one clock."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

MAX_SAMPLE_BYTES = 2 << 20  #: that one run returns, for all probes


class MemoryWord(NamedTuple):
    """One word of a memory."""

    memory: Any
    address: int


class Design(NamedTuple):
    """A design, with names for the signals and memories that a simulator gives access to."""

    top: Any  #: an Amaranth design, or for the compiled simulator a `Netlist` in any language
    signals: Mapping[str, Any]  #: each is a signal of `top`, or a `MemoryWord`
    memories: Mapping[str, Any]
    inputs: Sequence[str]  #: the signals that nothing in the design drives
    stop: str  #: a run ends on reaching a cycle in which this is high

    # Hints for the compiled simulator. It specialises its code on each value of the first three.
    state: str  #: the state register
    settings: Sequence[str] = ()  #: inputs that seldom change
    unlikely_conditions: Sequence[str] = ()  #: bits that enable seldom-used logic
    #: Registers that may go stale during a run in which no probe or other logic depends on them.
    optional_registers: Sequence[Any] = ()


class Probe(NamedTuple):
    """Samples signals in every cycle, or only in cycles with `when` high.

    A tuple among `names` is those signals concatenated, the least significant first. Each takes
    as many 16-bit words of a row as its width needs.
    """

    names: tuple[str | tuple[str, ...], ...]
    when: str | None = None

    @property
    def columns(self) -> list[tuple[str, ...]]:
        return [(name,) if isinstance(name, str) else name for name in self.names]


class SimulationResult(NamedTuple):
    cycles: int
    #: For each probe, its rows concatenated. The cycle that the run ended on is sampled too.
    #: The views are valid until the next run.
    samples: list[memoryview]


class Simulator(Protocol):
    cycles_per_batch: int  #: a count that takes some tens of milliseconds

    def get_values(self, names: Iterable[str]) -> list[int]:
        """Return the values of registers, inputs or memory words."""

    def set_values(self, values: Mapping[str, int]) -> None:
        """Assign registers, inputs or memory words."""

    def save(self) -> Any:
        """Return the values of all registers and inputs, for `restore`."""

    def restore(self, saved: Any) -> None: ...

    def get_memory(self, name: str) -> memoryview:
        """Return a writable view of a memory's words."""

    def run(self, cycles: int, probes: Sequence[Probe] = ()) -> SimulationResult:
        """Clock the design until `stop`, or at most `cycles` times."""


def count_words(width: int) -> int:
    """Return how many words of a probe's row hold `width` bits."""
    return -(-width // 16)


def get_array_typecode(width: int) -> Any:
    """Return the smallest unsigned `array` type code that holds `width` bits."""
    return next(code for code in "BHIQ" if width <= 8 * array(code).itemsize)
