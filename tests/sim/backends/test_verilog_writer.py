"""The Verilog writer, under Icarus against Amaranth's simulator, on other designs than an LC-3."""

import re
import subprocess
from random import Random

import pytest
from amaranth import (
    Array,
    Cat,
    ClockDomain,
    ClockSignal,
    Instance,
    Module,
    Mux,
    ResetSignal,
    Signal,
    signed,
)
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from lc3hw.errors import Error
from lc3hw.sim.backends.verilog_writer.modules import Annotations, convert_component
from tests.sim.backends.test_any_design import create_expression

CYCLE_COUNT = 60
BENCH = """
module bench;
  reg clk = 0, rst = 0;
  wire [WIDTH-1:0] result;
  top top (.clk(clk), .rst(rst), .result(result));
  initial begin
    repeat (COUNT) begin
      #1 $display("%0d", result);
      clk = 1;
      #1 clk = 0;
    end
  end
endmodule
"""


class Design(wiring.Component):
    def __init__(self, m, values):
        super().__init__({"result": wiring.Out(len(Cat(values)))})
        self.m = m
        m.d.comb += self.result.eq(Cat(values))

    def elaborate(self, platform):
        return self.m


def create_random_design(seed):
    """Names repeat and are keywords, and signals cross two levels of modules in each direction."""
    random, top, child, grandchild = Random(seed), Module(), Module(), Module()
    top.submodules.table = child
    child.submodules += grandchild
    noise = Signal(16, init=seed, reset_less=True)
    top.d.sync += noise.eq(noise * 25173 + 13849)
    shapes = [1, 7, signed(9), 16, signed(4), 12]
    registers = [Signal(s, name=random.choice(["int", "table", "a.b"]), init=1) for s in shapes]
    leaves = [*registers, noise[4:], noise[9:].as_signed(), Signal(5, init=9)]

    def create_value():
        a, b, c = (create_expression(random, leaves, random.randrange(3)) for _ in range(3))
        table = Array([a, b, c, -3])[noise[7:9]].as_value()
        return random.choice([a, a, a, a // b, a % b, table, a << 3, a >> 2, Mux(c, a, b) >> 1])

    def add_statements(m, domain, signal, depth):
        low, index = random.randrange(len(signal)), noise[10:12]
        targets = [signal, signal, signal[low:], Cat(signal[low:], signal[:low])]
        targets += [signal.bit_select(index, 3), signal.word_select(index, 2)]
        targets.append(Array([signal[low:], signal])[index[0]])
        kind = random.randrange(3) if depth else 0
        if kind == 0:
            m.d[domain] += random.choice(targets).eq(create_value())
            return
        if kind == 1:
            arms = [lambda: m.If(create_value()[0]), lambda: m.Elif(noise[11]), m.Else]
            for arm in arms[: random.randint(1, 3)]:
                with arm():
                    for _ in range(random.randrange(3)):
                        add_statements(m, domain, signal, depth - 1)
            return
        with m.Switch(noise[13:15]):
            cases = random.choice([[0, 1, 2, 3], [1, "1-", "-0"], [2, 0, None], ["-1", 3, None]])
            for pattern in cases:
                with m.Default() if pattern is None else m.Case(pattern):
                    for _ in range(random.choice([0, 1, 1, 1])):
                        add_statements(m, domain, signal, depth - 1)

    child.submodules.memory = memory = Memory(shape=12, depth=5, init=[3, 1, 4, 1, 5])
    write = memory.write_port(granularity=random.choice([4, 12]))
    read = memory.read_port(domain="comb")
    sync_read = memory.read_port(transparent_for=[write] * (seed % 2))
    top.d.comb += [port.eq(create_value()) for port in (write.data, write.en, sync_read.en)]
    top.d.comb += [read.addr.eq(noise[5:]), write.addr.eq(noise[8:] % 5)]
    top.d.comb += sync_read.addr.eq(noise[12:])
    leaves += [read.data, sync_read.data]
    wires = [Signal(shape, name="wire", init=5) for shape in (16, signed(8), 20, 16)]
    for domain, signals in ("comb", wires), ("sync", registers):
        for signal in signals:
            m = random.choice([top, child, grandchild])
            for depth in 0, 2:
                add_statements(m, domain, signal, depth)
            leaves += [signal] * (domain == "comb")
    return Design(top, [*wires, *registers, read.data, sync_read.data])


def simulate_in_amaranth(design):
    results = []

    async def sample_results(ctx):
        for _ in range(CYCLE_COUNT):
            results.append(str(ctx.get(design.result)))
            await ctx.tick()

    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(sample_results)
    simulator.run()
    return results


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_random_logic(seed, tmp_path):
    design = create_random_design(seed)
    text = convert_component(design, "top", Annotations())
    assert not re.search(r"\\|\$(?!(un)?signed)", text)
    bench = BENCH.replace("WIDTH", str(len(design.result))).replace("COUNT", str(CYCLE_COUNT))
    (tmp_path / "top.v").write_text(text + bench)
    subprocess.run(["iverilog", "-g2012", "top.v"], cwd=tmp_path, check=True)
    actual = subprocess.check_output(["vvp", "a.out"], cwd=tmp_path, text=True).split()
    assert actual == simulate_in_amaranth(create_random_design(seed))


def test_a_register_is_one_block_in_order_of_priority():
    m, count = Module(), Signal(8, init=16, name="count")
    m.domains.falling = domain = ClockDomain(clk_edge="neg", async_reset=True, local=True)
    m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(ResetSignal())]
    m.d.falling += count.eq(count + 1)
    with m.If(count == 20):
        m.d.falling += count.eq(0)
    names = Annotations(value_names=[(count, {20: "LAST"})])
    assert """
  initial count = 8'h10;
  always @(negedge falling_clk or posedge falling_rst) begin
    if (falling_rst) count <= 8'h10;
    else if (count == LAST) count <= 8'd0;
    else count <= count + 8'd1;
  end
""" in convert_component(Design(m, [count]), "top", names)


def test_an_instance_with_no_outputs_is_kept_and_its_text_stays_text():
    m, child, value = Module(), Module(), Signal(4)
    m.submodules.child = child
    child.submodules.sink = Instance("logger", p_FILE='a "b"\\é\n', i_data=value)
    text = convert_component(Design(m, [value]), "top", Annotations())
    assert r'logger #(.FILE("a \042b\042\134\303\251\012")) sink (' in text


def test_a_signal_with_drivers_in_two_modules_is_an_error():
    m, child, pair = Module(), Module(), Signal(2, name="pair")
    m.submodules.child = child
    m.d.comb += pair[0].eq(1)
    child.d.comb += pair[1].eq(1)
    with pytest.raises(Error, match="cannot export the signal `pair` as Verilog"):
        convert_component(Design(m, [pair]), "top", Annotations())
