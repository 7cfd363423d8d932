"""The netlist reader: against Icarus on random designs, and its errors."""

import subprocess
from random import Random

import pytest

from lc3hw.errors import Error
from lc3hw.sim.backends.netlist.simulator import CompiledSimulator
from lc3hw.sim.backends.simulator import Design, Probe, count_words
from lc3hw.sim.backends.verilog.declarations import Declarations
from lc3hw.sim.backends.verilog.expressions import ExpressionParser
from lc3hw.sim.backends.verilog.reader import Clocking, VerilogNetlist
from lc3hw.sim.backends.verilog.sources import StagedSources
from lc3hw.sim.backends.verilog.yosys import FRONTENDS, ElaborationOptions, elaborate_sources
from tests.sim.cores.random_designs import INPUT_WIDTHS, RandomDesign


class Simulation:
    def __init__(self, path, inputs, allows_latches=False, **options):
        sources = StagedSources([str(path)])
        module = elaborate_sources(sources, ElaborationOptions("top", **options))
        self.netlist = netlist = VerilogNetlist(
            module, Clocking("clk", allows_latches=allows_latches)
        )
        self.signals = {
            name: netlist.add_register(len(module.signals[name].nets)) for name in inputs
        }
        for name, bits in self.signals.items():
            netlist.drive_input(name, lambda _, bits=bits: bits)
        netlist.translate_module()
        self.parser = ExpressionParser(netlist.low, Declarations(sources.texts))

    def iterate_cycles(self, expressions, stimulus):
        """Yield the values of `expressions` just before each rising edge."""
        outputs = {f"={text}": self.parser.parse_expression(text) for text in expressions}
        self.netlist.check_defects(outputs.values())
        signals = self.signals | outputs | {"stop": (0,), "state": self.netlist.add_register(1)}
        simulator = CompiledSimulator(Design(self.netlist, signals, {}, (), "stop", "state"))
        for values in stimulus:
            simulator.set_values(values)
            words = iter(simulator.run(1, [Probe(tuple(outputs))]).samples[0])
            yield [
                sum(next(words) << 16 * n for n in range(count_words(len(b))))
                for b in outputs.values()
            ]


def compare_with_icarus(directory, seeds, frontend, statement_count=25, cycle_count=60):
    designs = [RandomDesign(seed, f"design{seed}", statement_count) for seed in seeds]
    ports = ", ".join(f"input [{width - 1}:0] {name}" for name, width in INPUT_WIDTHS.items())
    instances = "".join(f"{d.name} u{d.name}(clk, a, b, c, rst);\n" for d in designs)
    text = "".join(design.format_module() for design in designs)
    (directory / "top.v").write_text(f"{text}module top(input clk, {ports});\n{instances}endmodule")
    names = [f"u{design.name}.{name}" for design in designs for name in design.widths]

    random = Random(seeds[0])
    stimulus = [
        {
            n: random.choice([0, (1 << w) - 1, *[random.getrandbits(w)] * 5])
            for n, w in INPUT_WIDTHS.items()
        }
        | {"rst": int(cycle % 23 == 9)}
        for cycle in range(cycle_count)
    ]
    display = f'$display("{" %h" * len(names)}", {", ".join(f"u.{name}" for name in names)});'
    # The inputs change just after the rising edge. The task's first call has none.
    calls = "".join(f"step({', '.join(map(str, values.values()))});\n" for values in stimulus)
    (directory / "bench.v").write_text(f"""module bench;
        reg clk = 1, rst = 0; reg [15:0] a, b; reg [4:0] c; top u(clk, a, b, c, rst);
        task step(input [15:0] x, y, z, r); begin
            #1 a = x; b = y; c = z; rst = r; #1 clk = 0; #1 {display} clk = 1; end endtask
        initial begin {calls} end endmodule""")
    subprocess.run(
        ["iverilog", "-g2012", "-o", "bench", "bench.v", "top.v"], cwd=directory, check=True
    )
    lines = subprocess.check_output(["vvp", "bench"], cwd=directory, text=True).splitlines()

    simulation = Simulation(directory / "top.v", INPUT_WIDTHS, frontend=frontend)
    for cycle, (line, actual) in enumerate(
        zip(lines, simulation.iterate_cycles(names, stimulus), strict=True)
    ):
        expected = dict(zip(names, (int(digits, 16) for digits in line.split()), strict=True))
        assert dict(zip(names, actual, strict=True)) == expected, f"cycle {cycle}"


@pytest.mark.slow
@pytest.mark.parametrize("frontend", FRONTENDS)
def test_random_designs_match_icarus(tmp_path, frontend):
    compare_with_icarus(tmp_path, range(12), frontend)


@pytest.mark.slow
def test_a_value_is_widened_to_the_part_of_a_word_that_it_is_written_to(tmp_path):
    (path := tmp_path / "a.v").write_text(
        """module top(input clk, input [2:0] a); reg [15:0] words [0:7];
        wire [15:0] word = words[a];
        always @(posedge clk) words[a][8:0] <= ~a; endmodule"""
    )
    assert list(Simulation(path, ["a"]).iterate_cycles(["word"], [{"a": 1}, {}])) == [[0], [0x1FE]]


DEFECTS = """module top(input clk, input [3:0] a, output logic [3:0] latch, slow, twice, fine);
    always_comb if (a[0]) latch = a;
    wire [3:0] loop = (loop + 4'd1) ^ a;
    always_ff @(posedge a[1]) slow <= a;
    always @(posedge clk) twice <= a;
    always @(posedge clk) twice <= ~a;
    always_ff @(posedge clk) fine <= a;
endmodule"""


@pytest.mark.slow
@pytest.mark.parametrize("frontend", FRONTENDS)
def test_a_defect_is_reported_with_its_line_if_it_matters(tmp_path, frontend):
    (path := tmp_path / "my core.sv").write_text(DEFECTS)
    simulation = Simulation(path, ["a"], frontend=frontend)
    assert list(simulation.iterate_cycles(["fine"], [{"a": 5}, {"a": 6}])) == [[0], [5]]
    for name, line, expected in [
        ("latch", 2, "`latch` is a latch"),
        ("loop", 3, "a combinational loop runs through `loop`"),
        ("slow", 4, "`a` is used as a second clock"),
        ("twice", 6, "`twice` has more than one driver"),
    ]:
        with pytest.raises(Error) as error:
            next(simulation.iterate_cycles([name], [{}]))
        (diagnostic,) = error.value.diagnostics
        assert (diagnostic.message, diagnostic.file, diagnostic.span.line + 1) == (
            expected,
            str(path),
            line,
        )


@pytest.mark.slow
def test_a_syntax_error_and_a_vendor_primitive_have_their_lines(tmp_path):
    (path := tmp_path / "a.v").write_text(
        "module top(input clk);\nSB_RAM40_4K ram();\nassign x = ;\nendmodule"
    )
    with pytest.raises(Error) as error:
        Simulation(path, [])
    primitive, syntax = sorted(error.value.diagnostics, key=lambda d: d.sort_key)
    assert (primitive.file, primitive.span.line, syntax.span.line) == (str(path), 1, 2)
    assert "SB_RAM40_4K" in primitive.message and "vendor primitive" in primitive.help


@pytest.mark.slow
@pytest.mark.parametrize("frontend", FRONTENDS)
def test_files_parameters_latches_and_expressions(tmp_path, frontend):
    (tmp_path / "rom data.hex").write_text("12\r\n34\r\n")
    (tmp_path / "width.vh").write_text("`define WIDTH 8\n", encoding="utf-16")
    (path := tmp_path / "a.sv").write_text(
        """`include "width.vh"
        module top #(parameter STEP = 1, parameter FILE = "none.hex") (input clk, input a, rst);
            typedef enum logic [1:0] {IDLE, BUSY = 2, DONE} state_t;
            reg [`WIDTH-1:0] rom [0:1];
            initial $readmemh(FILE, rom);
            wire [0:7] word = rom[a] + STEP + `EXTRA;
            logic [7:0] held;
            always_latch if (a) held = word;
            logic [15:0] regs [8];
            always_ff @(posedge clk or posedge rst)
                if (rst) for (int i = 0; i < 8; i++) regs[i] <= 16'(i); else regs[1] <= 9;
        endmodule""",
        encoding="utf-8-sig",
    )
    options = {"parameters": {"STEP": 2, "FILE": "rom data.hex"}, "defines": {"EXTRA": 1}}
    simulation = Simulation(path, ["a", "rst"], True, frontend=frontend, **options)
    expressions = ["held", "top.word[0:3]", "{regs[1][3:0], regs[6][3:0]}", "!a && DONE == 2'd3"]
    stimulus = [{"a": 1, "rst": 1}, {"a": 0, "rst": 0}, {}]
    expected = [[0x37, 3, 0x16, 0], [0x37, 1, 0x16, 1], [0x37, 1, 0x96, 1]]
    assert list(simulation.iterate_cycles(expressions, stimulus)) == expected
    for text, message in ("hled", "did you mean `held`"), ("a ==", "end of"), ("held[8]", "0 to 7"):
        with pytest.raises(Error, match=message):
            simulation.parser.parse_expression(text)
