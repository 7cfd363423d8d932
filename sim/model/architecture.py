"""Which machine is being run: an edition, and the devices and instructions that it has."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, Protocol

from lc3hw import isa
from lc3hw.extensions.device import Countdown, Device, Interrupt, iterate_addresses
from lc3hw.extensions.extension_set import NO_EXTENSIONS, ExtensionSet
from lc3hw.sim.model.devices import Display, Keyboard, MachineControl, MappedPsr
from lc3hw.sim.model.variables import CPU_VARIABLES, SLICE_VARIABLES, ArraySpec, Role, Variable


class Monitor(Hashable, Protocol):
    """Runs the semantics with checks of its own, on whichever `AbstractMachine` it is given."""

    variables: Sequence[Variable]
    arrays: Sequence[ArraySpec]

    def execute(self, m: Any) -> None:
        """Stands in for `semantics.execute`."""

    def take_interrupt(self, m: Any) -> Any:
        """Stands in for `semantics.take_interrupt`."""


class Architecture:
    """Get one from `get_architecture`, so that equal ones are the same object."""

    def __init__(
        self, edition: int, protect: bool, extensions: ExtensionSet, monitor: Monitor | None
    ) -> None:
        self.edition = edition
        self.protect = protect  #: the 3rd edition's access control
        self.extensions, self.monitor = extensions, monitor
        self.arrays = monitor.arrays if monitor else ()
        mapped_psr = [MappedPsr] if edition == 3 else []
        self.devices: list[type[Device]] = [Keyboard, Display, MachineControl, *mapped_psr]
        self.devices += extensions.devices

        self.address_map = [
            (addresses, device)
            for device in self.devices
            for _, addresses in iterate_addresses(device)
        ]
        self.device_addresses = frozenset().union(*(addresses for addresses, _ in self.address_map))
        self.first_device_address = min(self.device_addresses)
        sources = ((device.interrupt, device) for device in self.devices if device.interrupt)
        self.interrupt_sources = sorted(sources, key=lambda source: -source[0].priority)
        self.access_checkers = [
            device for device in self.devices if device.forbids_access is not Device.forbids_access
        ]
        #: By opcode, the extensions' instructions, which are decoded before the book's.
        self.added_instructions = [
            [
                i
                for i in extensions.instructions
                if i.semantics and isa.OPCODE(i.spec.word) == opcode
            ]
            for opcode in isa.Opcode
        ]

        fields = [field for device in self.devices for field in device.get_fields()]
        roles = [Role.DEADLINE if isinstance(f, Countdown) else Role.REGISTER for f in fields]
        #: The state schema.
        self.variables = CPU_VARIABLES + tuple(
            Variable(field.name, field.bits, field.initial, role)
            for field, role in zip(fields, roles, strict=True)
        )
        self.variables += tuple(monitor.variables if monitor else ())
        self.initial_values = {variable.name: variable.initial for variable in self.variables}
        self.register_names = [v.name for v in self.variables if v.role is Role.REGISTER]
        self.deadlines = [v.name for v in self.variables if v.role is Role.DEADLINE]
        expiry_flags = (Variable(f"{name}.is_expired", 1) for name in self.deadlines)
        self.slice_variables = (*SLICE_VARIABLES, *expiry_flags)

    def find_interrupt_source(self, priority: int) -> tuple[str, Interrupt]:
        """Return the name and interrupt of the device with `priority`, or else of the keyboard."""
        sources = {source.priority: (source, device) for source, device in self.interrupt_sources}
        interrupt, device = sources.get(priority, sources[isa.KEYBOARD_PRIORITY])
        return device.__name__.lower(), interrupt


def get_architecture(
    edition: int,
    protect: bool = False,
    extensions: ExtensionSet = NO_EXTENSIONS,
    monitor: Monitor | None = None,
) -> Architecture:
    return _create_architecture(edition, bool(protect), extensions, monitor)


_create_architecture = lru_cache(maxsize=64)(Architecture)
