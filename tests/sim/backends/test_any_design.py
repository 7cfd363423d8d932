"""The compiled simulator against Amaranth's, on designs that are not an LC-3."""

import operator
from random import Random

import pytest
from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    Instance,
    Module,
    Mux,
    Print,
    Signal,
    signed,
)
from amaranth.lib.memory import Memory

from lc3hw.errors import Error
from lc3hw.sim.backends.amaranth_simulator import AmaranthSimulator
from lc3hw.sim.backends.netlist.simulator import CompiledSimulator
from lc3hw.sim.backends.simulator import Design, Probe

BINARY = ("add", "sub", "mul", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge")


def create_expression(random, leaves, depth):
    if not depth:
        return random.choice([*leaves, Const(random.randrange(-9, 99)), Const(random.randrange(2))])
    a, b, c = (create_expression(random, leaves, random.randrange(depth)) for _ in range(3))
    low = random.randrange(len(a))
    amount = b[:3]
    exact = a | Const(0, 0)  # Amaranth's simulator reads wrong bits past the end of `~x`
    value = random.choice(
        [
            *(getattr(operator, name)(a, b) for name in BINARY),
            *(~a, -a, a.any(), a.all(), a.xor(), a.as_signed(), a.as_unsigned()),
            *(a[low:], a[: low + 1], Cat(a, b), a[low].replicate(3), Mux(c, a, b)),
            *(a << amount, a >> amount, exact.bit_select(amount, 4), exact.word_select(amount, 3)),
            Cat(a, c, b)[:3].matches("1-0", 3),
        ]
    )
    return value if len(value) <= 20 else value[:20]


def create_random_design(seed):
    random, m = Random(seed), Module()
    shapes = {"state": 2, "a": 1, "b": 7, "c": signed(9), "d": 16, "e": signed(4), "f": 12}
    signals = {n: Signal(s, name=n, init=random.randrange(2)) for n, s in shapes.items()}
    m.submodules.memory = memory = Memory(shape=11, depth=5, init=[3, 1, 4, 1, 5])
    read, write = memory.read_port(domain="comb"), memory.write_port()
    noise = Signal(16, init=seed)
    m.d.sync += noise.eq(noise * 25173 + 13849)
    leaves = [*signals.values(), noise[4:], noise[9:].as_signed()]

    def create_value():
        return create_expression(random, leaves, 3)

    m.d.comb += read.addr.eq(create_value())
    leaves.append(read.data)
    sync_read = memory.read_port(transparent_for=[write] * (seed % 2))
    leaves.append(sync_read.data)
    driven = (write.addr, write.data, write.en, sync_read.addr, sync_read.en)
    m.d.comb += [port.eq(create_value()) for port in driven]
    for register in signals.values():
        with m.If(create_value().bool()):
            m.d.sync += register.eq(create_value())
        with m.Elif(create_value().bool()):
            m.d.sync += register[random.randrange(len(register)) :].eq(create_value())
    outputs = {f"out{n}": Signal(16) for n in range(8)}
    m.d.comb += [output.eq(create_value()) for output in outputs.values()]
    signals |= outputs | {"stop": Signal(), "rare": Signal()}
    m.d.comb += outputs["out0"].eq(sync_read.data)
    m.d.comb += signals["rare"].eq(create_value())
    return Design(m, signals, {"memory": memory}, [], "stop", "state", unlikely_conditions=["rare"])


@pytest.mark.parametrize("seed", range(25))
def test_random_logic(seed):
    results = []
    for simulator_class in AmaranthSimulator, CompiledSimulator:
        simulator = simulator_class(create_random_design(seed))
        names = ("state", "a", "b", "d", "f", *(f"out{n}" for n in range(8)))
        run = simulator.run(100, [Probe(names), Probe(("d",), when="rare")])
        results.append(
            (run.cycles, list(map(list, run.samples)), list(simulator.get_memory("memory")))
        )
    assert results[0] == results[1]


def add_second_clock(m, x):
    m.domains.other = ClockDomain()
    m.d.other += x.eq(x + 1)


def add_falling_edge_clock(m, x):
    m.domains.other = domain = ClockDomain(clk_edge="neg")
    m.d.comb += domain.clk.eq(ClockSignal())
    m.d.other += x.eq(x + 1)


def add_partial_write(m, x):
    m.submodules.memory = memory = Memory(shape=8, depth=2, init=[])
    m.d.sync += x.eq(x + 1)
    m.d.comb += memory.write_port(granularity=4).en.eq(x)


def add_wide_signal(m, x):
    wide = Signal(65)
    m.d.sync += wide.eq(wide + x)


@pytest.mark.parametrize(
    "build, expected_message",
    [
        (lambda m, x: m.d.sync.__iadd__(x.eq(100 // x)), r"the operator // \(.*test_any_design.py"),
        (lambda m, x: m.d.sync.__iadd__(Print(x)), "SyncPrint cells"),
        (lambda m, x: m.submodules.__iadd__(Instance("PLL", o_x=x)), "Instance cells"),
        (add_second_clock, "a second clock"),
        (add_falling_edge_clock, "a second clock"),
        (add_partial_write, "writing part of a memory word"),
        (add_wide_signal, "a value of 65 bits"),
    ],
)
def test_an_unsupported_feature_is_named(build, expected_message):
    m, state = Module(), Signal()
    m.d.sync += state.eq(~state)
    build(m, Signal(8))
    with pytest.raises(Error, match=f"the compiled engine does not support {expected_message}"):
        CompiledSimulator(Design(m, {"state": state}, {}, [], "state", "state"))


@pytest.mark.parametrize("simulator_class", [AmaranthSimulator, CompiledSimulator])
def test_an_optional_register_is_updated_if_a_probe_reads_it(simulator_class):
    simulator = simulator_class(create_counter_design(is_count_stored=False))
    simulator.run(5)
    assert list(simulator.run(2, [Probe(("count",))]).samples[0]) == [0, 1, 2]


def test_an_optional_register_is_updated_only_if_something_depends_on_it():
    m, names = Module(), ("state", "stop", "probed", "source", "reader", "unused")
    signals = {name: Signal(1 if name in names[:2] else 8, name=name) for name in names}
    optional = [signals[name] for name in ("probed", "source", "unused")]
    m.d.sync += [register.eq(register + 1) for register in (*optional, signals["state"])]
    m.d.sync += signals["reader"].eq(signals["source"])
    design = Design(m, signals, {}, ["stop"], "stop", "state", optional_registers=optional)
    simulator = CompiledSimulator(design)
    assert list(simulator.run(3, [Probe(("probed",))]).samples[0]) == [0, 1, 2, 3]
    assert simulator.get_values(["reader", "unused"]) == [2, 0]


def create_counter_design(is_count_stored=True):
    """Return a design that writes an optional counter to the first of two 5-word memories."""
    m, signals = Module(), {"state": Signal(), "stop": Signal(), "count": Signal(16)}
    memories = {name: Memory(shape=64, depth=5, init=[]) for name in ("written", "unwritten")}
    m.submodules += list(memories.values())
    port, count = memories["written"].write_port(), signals["count"]
    m.d.sync += [count.eq(count + 1), signals["state"].eq(~signals["state"])]
    if is_count_stored:
        m.d.comb += [port.addr.eq(count), port.data.eq(count), port.en.eq(1)]
    return Design(m, signals, memories, ["stop"], "stop", "state", optional_registers=[count])


@pytest.mark.parametrize("simulator_class", [AmaranthSimulator, CompiledSimulator])
def test_a_write_past_the_end_of_a_memory_is_ignored(simulator_class):
    simulator = simulator_class(create_counter_design())
    simulator.run(16)
    assert list(simulator.get_memory("written")) == [8, 9, 10, 11, 12]
    assert list(simulator.get_memory("unwritten")) == [0] * 5


def test_a_run_ends_before_the_sample_buffer_overflows():
    simulator = CompiledSimulator(create_counter_design())
    simulator.set_values({"count": 1})
    result = simulator.run(10**7, [Probe(("count",)), Probe(("stop",))])
    counts, stops = result.samples
    assert 0 < result.cycles < 10**7
    assert list(counts) == [count & 0xFFFF for count in range(1, result.cycles + 2)]
    assert list(stops) == [0] * len(counts)
