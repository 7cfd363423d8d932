"""A memory-mapped device, as the semantics see it. The keyboard and display are devices too."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from lc3hw.arguments import check_integer, check_type

MAX_COUNTDOWN = (1 << 30) - 1


class Interrupt(NamedTuple):
    priority: int  #: from 1 to 7
    vector: int  #: from x80 to xFF: the handler's address is at x0100 + `vector`


class StateField:
    """An attribute of a `Device` whose value is part of the machine's state."""

    name: str  #: of its state variable
    bits: int
    initial = 0

    def __set_name__(self, owner: type[Device], attribute: str) -> None:
        self.attribute = attribute
        self.name = attribute if owner.is_stock else f"{owner.__name__.lower()}.{attribute}"


class Register(StateField):
    """An unsigned number of up to 32 `bits`. An assigned value is truncated to fit."""

    def __init__(self, bits: int = 16, initial: int = 0) -> None:
        self.bits = check_integer("bits", bits, 1, 32)
        self.initial = check_integer("initial", initial, 0, (1 << bits) - 1)

    def __get__(self, device: Device | None, owner: type) -> Any:
        return self if device is None else device.machine.get_variable(self.name)

    def __set__(self, device: Device, value: Any) -> None:
        device.machine.set_variable(self.name, value & (1 << self.bits) - 1)


class Countdown(StateField):
    """Counts instructions down to 0, and stays there. It starts out expired."""

    bits = 32

    def __get__(self, device: Device | None, owner: type) -> Any:
        return self if device is None else BoundCountdown(device.machine, self.name)

    def __set__(self, device: Device, value: object) -> None:
        raise TypeError(f"a Countdown cannot be assigned: call `{self.attribute}.start(count)`")


class BoundCountdown(NamedTuple):
    """The variable `name` is the instruction count at which it expires."""

    machine: Any
    name: str

    @property
    def is_expired(self) -> Any:
        """1 or 0."""
        return self.machine.get_variable(f"{self.name}.is_expired")

    def start(self, count: Any) -> None:
        """Expire when `count` more instructions have run after the current one."""
        machine = self.machine
        machine.request_device_poll()
        machine.set_variable(self.name, machine.instructions + 1 + (count & MAX_COUNTDOWN))
        machine.set_variable(f"{self.name}.is_expired", 0)


class Device:
    """Subclass this, with a `Register` or `Countdown` attribute for each piece of state."""

    #: By the name of each device register, its address, or a `range` of addresses
    addresses: ClassVar[Mapping[str, int | range]] = {}
    interrupt: ClassVar[Interrupt | None] = None
    is_stock: ClassVar[bool] = False
    machine: Any  #: the `AbstractMachine`, which holds the state

    def __init__(self, machine: Any) -> None:
        vars(self)["machine"] = machine

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(getattr(type(self), name, None), StateField):
            raise AttributeError(
                f"`{name}` is not declared: add `{name} = Register()` to the class"
            )
        super().__setattr__(name, value)

    @classmethod
    def get_fields(cls) -> Iterator[StateField]:
        attributes = (getattr(cls, name) for name in dir(cls))
        return (attribute for attribute in attributes if isinstance(attribute, StateField))

    def read(self, address: Any) -> Any:
        """Return the word that a load from `address` gets."""
        return 0

    def write(self, address: Any, word: Any) -> None:
        """Act on a store of `word` to `address`."""

    def is_requesting(self) -> Any:
        """Return 1 while the device requests its `interrupt`, and else 0."""
        return 0

    def forbids_access(self, address: Any) -> Any:
        """Return 1 if user mode may not fetch, load or store at `address`, and else 0."""
        return 0


def iterate_addresses(device: type[Device]) -> Iterator[tuple[str, range]]:
    for name, addresses in device.addresses.items():
        check_type(name, addresses, int | range, "an address or a range")
        yield name, range(addresses, addresses + 1) if isinstance(addresses, int) else addresses
