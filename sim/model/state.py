"""The machine between two instructions."""

from array import array
from collections.abc import Mapping
from copy import copy
from typing import Any, Self

from lc3hw import isa
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.sim.model.architecture import Architecture, Monitor, get_architecture
from lc3hw.sim.model.variables import UndeclaredFieldError, pack_psr, unpack_psr

MAX_KEY_DELAY = 1_000_000_000
MAX_DEADLINE = (1 << 31) - 1  #: more instructions than any slice or countdown has


class State:
    """Held outside the engines, so that any of them can continue a run. Words are unsigned."""

    architecture: Architecture  #: each of its `variables` is an attribute too
    memory: array[int]  #: RAM, without the device registers
    registers: list[int]
    arrays: dict[str, array[int]]  #: the architecture's
    instructions: int  #: retired so far: the clock that devices go by
    cycles: int  #: counted by the hardware engines only
    keys: bytes  #: those from `keys_read` on are unread
    keys_read: int
    output: bytearray  #: printed, and not yet taken by the console

    def __init__(
        self,
        edition: int = 3,
        protect: bool = False,
        key_delay: int = 0,
        extensions: ExtensionSet = NO_EXTENSIONS,
        monitor: Monitor | None = None,
    ) -> None:
        architecture = get_architecture(edition, protect, extensions, monitor)
        vars(self).update(architecture.initial_values, key_delay=key_delay, key_due=key_delay)
        vars(self).update(architecture=architecture, instructions=0, cycles=0)
        vars(self).update(memory=array("H", [0]) * isa.MEMORY_WORDS, registers=[0] * 8)
        typecodes = {8: "B", 32: "I"}
        arrays = {a.name: array(typecodes[a.bits], [0]) * a.length for a in architecture.arrays}
        vars(self).update(arrays=arrays, keys=b"", keys_read=0, output=bytearray())

    def __getattr__(self, name: str) -> int:
        """Only reached for a name that is missing. It gives the variables their type."""
        raise UndeclaredFieldError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self) and name != "psr":
            raise UndeclaredFieldError(name)
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and vars(self) == vars(other)

    @property
    def edition(self) -> int:
        return self.architecture.edition

    @property
    def protect(self) -> bool:
        return self.architecture.protect

    @property
    def psr(self) -> int:
        return int(pack_psr(self))

    @psr.setter
    def psr(self, word: int) -> None:
        unpack_psr(self, word)

    @property
    def unread_key_count(self) -> int:
        return len(self.keys) - self.keys_read

    @property
    def is_listening(self) -> bool:
        """Whether no key is left, and the program has looked for one since its last I/O."""
        return not self.unread_key_count and bool(self.empty_polls or self.key_interrupts)

    @property
    def takes_key_interrupt(self) -> bool:
        return bool(self.key_interrupts) and self.priority < isa.KEYBOARD_PRIORITY

    def queue_keys(self, keys: bytes) -> None:
        if keys:
            self.keys, self.keys_read = self.keys[self.keys_read :] + keys, 0

    def has_same_future(self, other: State) -> bool:
        """Whether two states of one run behave alike from here on, if no key is left to read."""
        first, second = vars(self), vars(other)
        names = (*self.architecture.register_names, "registers", "memory")
        is_same = all(first[name] == second[name] for name in names)
        return is_same and self.get_countdowns() == other.get_countdowns()

    def get_countdowns(self) -> list[int]:
        """Return the instructions that each countdown has left, other than the keyboard's."""
        names = (name for name in self.architecture.deadlines if name != "key_due")
        return [max(getattr(self, name) - self.instructions, 0) for name in names]

    def copy(self) -> Self:
        state = object.__new__(type(self))
        state.restore(self)
        return state

    def restore(self, snapshot: State) -> None:
        """Become a copy of `snapshot`, in place, so that an engine keeps its translations."""
        containers = {"memory": copy(snapshot.memory), "registers": snapshot.registers[:]}
        arrays = {name: values[:] for name, values in snapshot.arrays.items()}
        vars(self).update(vars(snapshot), **containers, arrays=arrays, output=snapshot.output[:])

    def export_variables(self) -> dict[str, int]:
        """Return the variables for a slice, whose instruction count starts at 0."""
        fields = vars(self)
        values = {name: fields[name] for name in self.architecture.initial_values}
        for name in self.architecture.deadlines:
            values[name] = min(max(values[name] - self.instructions, 0), MAX_DEADLINE)
        return values

    def import_variables(self, values: Mapping[str, int], instruction_count: int) -> None:
        """Take the variables back from a slice that ran `instruction_count` instructions."""
        changes = {name: int(values[name]) for name in self.architecture.initial_values}
        for name in self.architecture.deadlines:
            changes[name] = self.instructions + max(changes[name], instruction_count)
        vars(self).update(changes, instructions=self.instructions + instruction_count)
