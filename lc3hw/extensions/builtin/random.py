"""complx's random number device. The generator is xorshift32, so the sequence is not complx's."""

from typing import Any

from lc3hw.extensions import Device, Extension, Register

STATE_MASK = 0xFFFF_FFFF
INITIAL_STATE = 0x92D6_8CA2  #: Its halves differ, so no seed gives the fixed point 0.

extension = Extension("random")


def compute_seeded_state(seed: Any) -> Any:
    return (seed << 16 | seed) ^ INITIAL_STATE


def compute_next_state(state: Any) -> Any:
    state = (state ^ state << 13) & STATE_MASK
    state = state ^ state >> 17
    return (state ^ state << 5) & STATE_MASK


@extension.device
class Random(Device):
    addresses = {"RNG": 0xFEED}
    state = Register(32, initial=INITIAL_STATE)

    def read(self, address: int) -> Any:
        self.state = compute_next_state(self.state)
        return self.state >> 16

    def write(self, address: int, word: Any) -> None:
        self.state = compute_seeded_state(word)


@extension.hardware
def build_hardware(hw: Any) -> None:
    device = hw.add_device(Random)
    next_state = compute_next_state(device.state)
    device.m.d.comb += device.read_data.eq(next_state[16:32])
    with device.m.If(device.is_read("RNG")):
        device.m.d.sync += device.state.eq(next_state)
    with device.m.If(device.is_written("RNG")):
        device.m.d.sync += device.state.eq(compute_seeded_state(device.write_data))
