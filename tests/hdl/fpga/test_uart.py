import pytest
from amaranth.sim import Simulator

from lc3hw.hdl.fpga.uart import MIN_DIVISOR, Receiver, Transmitter

SAMPLES = b"\x00\xff\x55\x01\x80\xc1"


def encode_frame(byte, stop=1):
    return [0, *(byte >> n & 1 for n in range(8)), stop]


def expand_bits(bits, cycles):
    """Return the level in each cycle, when a bit lasts `cycles`, which need not be whole."""
    return [bits[int(cycle / cycles)] for cycle in range(int(len(bits) * cycles))]


def run_testbench(design, testbench):
    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


def receive_levels(levels, divisor):
    receiver, received = Receiver(divisor), bytearray()

    async def testbench(ctx):
        for level in [*levels, *[1] * 12 * divisor]:
            ctx.set(receiver.rx, level)
            *_, valid, byte = await ctx.tick().sample(
                receiver.received.valid, receiver.received.payload
            )
            if valid:
                received.append(byte)

    run_testbench(receiver, testbench)
    return received


@pytest.mark.parametrize("divisor", [MIN_DIVISOR, 5, 25])
@pytest.mark.parametrize("clock_ratio", [0.975, 1, 1.025])
def test_back_to_back_bytes_are_received_despite_clock_error(divisor, clock_ratio):
    bits = [bit for byte in SAMPLES for bit in encode_frame(byte)]
    assert receive_levels(expand_bits(bits, divisor * clock_ratio), divisor) == SAMPLES


@pytest.mark.parametrize(
    "noise",
    [[0, 0, 1], expand_bits(encode_frame(0x41, stop=0), 8), [0] * 300],
    ids=["glitch", "bad stop bit", "break"],
)
def test_noise_is_ignored_and_the_next_byte_is_received(noise):
    assert receive_levels([*noise, *[1] * 8, *expand_bits(encode_frame(0x42), 8)], 8) == b"B"


@pytest.mark.parametrize("divisor", [MIN_DIVISOR, 7])
def test_each_bit_that_is_sent_lasts_the_divisor(divisor):
    transmitter, levels, pending_bytes = Transmitter(divisor), [], list(SAMPLES)
    expected = expand_bits(
        [bit for byte in SAMPLES for bit in encode_frame(byte)] + [1] * 12, divisor
    )

    async def testbench(ctx):
        assert ctx.get(transmitter.tx)
        for _ in expected:
            ctx.set(transmitter.sending.valid, bool(pending_bytes))
            if pending_bytes and ctx.get(transmitter.sending.ready):
                ctx.set(transmitter.sending.payload, pending_bytes.pop(0))
            await ctx.tick()
            levels.append(ctx.get(transmitter.tx))

    run_testbench(transmitter, testbench)
    assert levels == expected
