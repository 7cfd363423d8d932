"""Address decoding, interrupt requests and time, for whichever devices a machine has.

Between two instructions, interrupts are sampled only once `next_event_time` has come. So whatever
may raise or unmask a request must call `allow_interrupt`, and that is done here for every device.
"""

from collections.abc import Iterator

from lc3hw import isa
from lc3hw.extensions.device import Device, Interrupt
from lc3hw.sim.model.abstract_machine import AbstractMachine
from lc3hw.sim.model.devices import MappedPsr
from lc3hw.sim.model.extension_calls import call_extension
from lc3hw.sim.model.word import Word


def poll(m: AbstractMachine) -> None:
    """Between instructions: expire the countdowns that are due, and set `next_event_time`."""
    m.next_event_time = m.limit
    for name in m.architecture.deadlines:
        deadline = m.get_variable(name)
        is_expired = m.instructions >= deadline
        m.set_variable(f"{name}.is_expired", is_expired)
        is_next = (is_expired ^ 1) & (deadline < m.next_event_time)
        m.next_event_time += is_next * (deadline - m.next_event_time)


def read(m: AbstractMachine, address: Word) -> Word:
    """Load from a device, or from RAM if no device has `address`."""
    if not (match := _decode_address(m, address)):
        return m.read_ram(address)
    device, address = match
    word: Word = call_extension(device.read, address, returns=True) & isa.WORD
    if device.interrupt and not device.is_stock:  # a load never makes the keyboard request
        allow_interrupt(m)
    return word


def write(m: AbstractMachine, address: Word, word: Word) -> None:
    """Store to a device, or to RAM if no device has `address`."""
    if not (match := _decode_address(m, address)):
        m.write_ram(address, word)
        return
    device, address = match
    call_extension(device.write, address, word)
    if device.interrupt or isinstance(device, MappedPsr):
        allow_interrupt(m)


def _decode_address(m: AbstractMachine, address: Word) -> tuple[Device, Word] | None:
    """Return the device, and the address as an integer unless it is one of a range."""
    for addresses, device in m.architecture.address_map:
        if len(addresses) == 1:
            if address == addresses.start:
                return device(m), addresses.start
        elif (address - addresses.start & isa.WORD) < len(addresses):
            return device(m), address
    return None


def iterate_requests(m: AbstractMachine) -> Iterator[tuple[Interrupt, Word]]:
    """Yield each source, highest priority first, with 1 if it requests above the CPU's priority."""
    for interrupt, device in m.architecture.interrupt_sources:
        is_requesting = call_extension(device(m).is_requesting, returns=True)
        is_unmasked = m.priority < interrupt.priority
        yield interrupt, (is_requesting if device.is_stock else is_requesting != 0) & is_unmasked


def allow_interrupt(m: AbstractMachine) -> None:
    """Have interrupts sampled before the next instruction, if one is now due."""
    is_due: Word = 0
    for _, is_pending in iterate_requests(m):
        is_due |= is_pending
    if m.is_unlikely(is_due):
        m.request_device_poll()
