"""The flattened design against the original, which an ordinary Amaranth testbench runs."""

from random import Random

import pytest
from amaranth import Array, Cat, Module, Print, Signal, signed, unsigned
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from lc3hw.sim.backends.amaranth_simulator import AmaranthSimulator
from lc3hw.sim.backends.simulator import Design, Probe
from tests.sim.backends.test_any_design import create_expression

CYCLE_COUNT = 30


def add_random_assignments(random, m, domain, targets, leaves):
    def create_value():
        return create_expression(random, leaves, random.randrange(3))

    def assign_value():
        first, second = targets
        whole = [first, second] * 6
        partial = [first[1:], Cat(first, second), first.bit_select(create_value()[:1], 2)]
        lhs = random.choice([*whole, *partial, Array(targets)[create_value()[:1]]])
        m.d[domain] += lhs.eq(create_value())

    for _ in range(random.randrange(1, 4)):
        match random.randrange(3):
            case 0:
                assign_value()
            case 1:
                with m.If(create_value().bool()):
                    assign_value()
                with m.Elif(create_value().bool()):
                    assign_value()
            case 2:
                with m.Switch(Cat(create_value()[0], create_value()[0])):
                    for patterns in random.sample([(0,), ("1-",), (1, 3), (), ("--",)], 3):
                        with m.Case(*patterns):
                            assign_value()


def create_random_design(seed):
    """Return chains of wires in submodules, with undriven signals, registers and a memory."""
    random, top = Random(seed), Module()
    noise, stop = Signal(16, init=seed), Signal()
    top.d.sync += noise.eq(noise * 25173 + 13849)

    def create_signals():
        shapes = [random.choice([signed, unsigned])(random.randrange(2, 12)) for _ in range(2)]
        return [Signal(shape, init=random.randrange(2)) for shape in shapes]

    top.submodules.memory = memory = Memory(shape=9, depth=3, init=[3, 1, 4])
    read, write = memory.read_port(domain="comb"), memory.write_port()
    registers = create_signals()
    top.d.comb += read.addr.eq(noise[7:])
    leaves = [noise[3:9], noise[9:].as_signed(), read.data, *registers, *create_signals()]
    for _ in range(5):
        top.submodules += [m := Module()]
        add_random_assignments(random, m, "comb", wires := create_signals(), leaves)
        leaves += wires
    add_random_assignments(random, top, "sync", registers, leaves)
    for port in write.addr, write.data, write.en:
        top.d.comb += port.eq(create_expression(random, leaves, 1))
    outputs = {f"out{index}": Signal(16) for index in range(len(leaves))}
    top.d.comb += [out.eq(leaf) for out, leaf in zip(outputs.values(), leaves, strict=True)]
    return Design(top, outputs | {"stop": stop}, {}, ["stop"], "stop", "stop")


def run_testbench(design):
    values = []

    async def sample_signals(ctx):
        for _ in range(CYCLE_COUNT + 1):
            values.extend(map(ctx.get, design.signals.values()))
            await ctx.tick()

    simulator = Simulator(design.top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(sample_signals)
    simulator.run()
    return values


def run_flattened(design):
    run = AmaranthSimulator(design).run(CYCLE_COUNT, [Probe(tuple(design.signals))])
    return list(run.samples[0])


@pytest.mark.parametrize("seed", range(20))
def test_random_logic(seed):
    assert run_flattened(create_random_design(seed)) == run_testbench(create_random_design(seed))


def create_design(add_logic):
    m, signals = Module(), {"count": Signal(8), "out": Signal(16), "stop": Signal()}
    m.d.sync += signals["count"].eq(signals["count"] + 1)
    add_logic(m, signals["count"], signals["out"])
    return Design(m, signals, {}, ["stop"], "stop", "count")


def add_long_chain(m, value, out):
    for index in range(400):
        previous, value = value, Signal(16)
        with m.If(previous[0]):
            m.d.comb += value.eq(previous + index)
    m.d.comb += out.eq(value)


def add_many_overrides(m, count, out):
    """As one expression, this has 2**30 nodes."""
    for index in range(30):
        with m.If(count > index), m.If(count[index % 3]):
            m.d.comb += out.eq(index)


def add_word_level_cycle(m, count, out):
    carry = Signal(16)
    m.d.comb += [carry.eq(out << 1), out.eq(carry ^ count)]


def add_division(m, count, out):
    m.d.comb += out.eq(1000 // count + count % Signal(4))


def add_constant_index(m, count, out):
    m.d.comb += Array([Signal(signed(20)), out])[Signal(init=1)].eq(count)


def add_select_past_the_end(m, count, out):
    inverted, negative = Signal(8), Signal(signed(3))
    m.d.comb += [inverted.eq(~count), negative.eq(count)]
    m.d.comb += out.eq(Cat(wire.bit_select(count[:3], 8) for wire in (inverted, negative)))


@pytest.mark.parametrize(
    "add_logic",
    [
        add_long_chain,
        add_many_overrides,
        add_word_level_cycle,
        add_division,
        add_constant_index,
        add_select_past_the_end,
    ],
)
def test_unusual_logic(add_logic):
    assert run_flattened(create_design(add_logic)) == run_testbench(create_design(add_logic))


@pytest.mark.parametrize("domain", ["comb", "sync"])
def test_print_statements_are_kept(capsys, domain):
    def add_print(m, count, out):
        m.d.comb += out.eq(count * 3)
        with m.If(count == 5):
            m.d[domain] += Print("out is", out)

    run_flattened(create_design(add_print))
    assert capsys.readouterr().out == "out is 15\n"
