"""The signatures of the CPU's ports, each written from the initiator's side."""

from enum import IntEnum

from amaranth import unsigned
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out, Signature

#: An access holds its outputs steady until the cycle in which `ready` is high, which may be its
#: first. `read_data` matters in that cycle alone, and `ready` is low while there is no access.
#: `write_data` means nothing, and may change, during a read.
MemoryPort = Signature(
    {
        "enable": Out(1),  # MIO.EN
        "write": Out(1),  # R.W
        "address": Out(16),  # MAR
        "write_data": Out(16),  # MDR
        "read_data": In(16),
        "ready": In(1),  # R
    }
)

#: A request is sampled in state 18. Its priority and vector are read again in the next cycle.
InterruptPort = Signature({"request": Out(1), "priority": Out(3), "vector": Out(8)})

#: Reports each access that the CPU completes, to RAM or a device, in its last cycle.
AccessPort = Signature({"valid": Out(1), "write": Out(1), "address": Out(16)})

#: A step's writes: its last write to R0-R7 and its first two stores, device registers included.
#: The book's microcode makes no others. The fields of a write that was not made are 0.
WRITE_FIELDS = {
    "register_write": 1,
    "register_index": 3,
    "register_data": 16,
    "store_count": 2,  # 3 means 3 or more
    "store_address_0": 16,
    "store_data_0": 16,
    "store_address_1": 16,
    "store_data_1": 16,
}

#: A step is one instruction, with any exception that it raises, or one entry into an interrupt
#: handler. `valid` is high in its last cycle. In the next, the registers hold its results.
#: `address`, `word`, `interrupt`, `fetched` and WRITE_FIELDS describe the step in both cycles.
RetirePort = Signature(
    {
        "valid": Out(1),
        "address": Out(16),  # PC before the step
        "word": Out(16),  # the instruction, or 0 if none was fetched
        "interrupt": Out(1),
        "fetched": Out(1),  # `word` was fetched
        **{name: Out(width) for name, width in WRITE_FIELDS.items()},
        "decoding": Out(1),  # `word` is being decoded: only PC has changed since the step began
        "boundary": Out(1),  # the first cycle of a step, or paused before it
        "next_address": Out(16),  # while `boundary` is high, PC after the previous step
    }
)


class Register(IntEnum):
    """The values of `PanelPort.select`."""

    R0, R1, R2, R3, R4, R5, R6, R7, PC, PSR, SAVED_SSP, SAVED_USP = range(12)


#: A front panel. `read_data` always shows the selected register. `write` sets it to `write_data`
#: at the end of the cycle, and is for use while the CPU is paused.
PanelPort = Signature(
    {"select": Out(4), "write": Out(1), "write_data": Out(16), "read_data": In(16)}
)

#: Keys, or characters for the display. A byte passes in a cycle with `valid` and `ready` high.
ByteStream = stream.Signature(unsigned(8))
