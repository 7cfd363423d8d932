"""A whole system: a computer with RAM, which sets its registers after a reset and then runs."""

from collections.abc import Mapping

from amaranth import ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from lc3hw.hdl.computer import Computer
from lc3hw.hdl.ports import ByteStream, Register, RetirePort
from lc3hw.hdl.ram import add_read_response, check_latency

# Amaranth would write out all 65,536 words, and cannot emit $readmemh.
RAM_MODULE = """
// 64K words of RAM, loaded from FILE.
module lc3_words #(parameter FILE = "") (
  input clk, input write, input [15:0] address, input [15:0] write_data, output [15:0] read_data
);
  reg [15:0] words [0:65535];
  initial $readmemh(FILE, words);
  assign read_data = words[address];
  always @(posedge clk) if (write) words[address] <= write_data;
endmodule
"""


class StandaloneSystem(wiring.Component):
    """A computer with RAM from a `$readmemh` file. After reset it sets `registers`, then runs."""

    keys: In(ByteStream)
    characters: Out(ByteStream)
    paused: Out(1)  #: while the registers are set, and once the clock is stopped
    running: Out(1, init=1)
    retire: Out(RetirePort)

    def __init__(
        self,
        computer: Computer,
        memory_file: str,
        registers: Mapping[Register, int],
        *,
        latency: int = 1,
        protect: bool = False,
    ) -> None:
        self.latency = check_latency(latency)
        super().__init__()
        self.computer = computer
        self.memory_file = memory_file
        self.registers = registers
        self.protect = protect

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.computer = computer = self.computer
        connect(m, flipped(self.keys), computer.keys)
        connect(m, flipped(self.characters), computer.characters)
        connect(m, flipped(self.retire), computer.retire)
        m.d.comb += [
            computer.protect.eq(self.protect),
            self.paused.eq(computer.paused),
            self.running.eq(computer.running),
        ]

        word = Signal(16)
        m.submodules.ram = Instance(
            "lc3_words",
            p_FILE=self.memory_file,
            i_clk=ClockSignal(),
            i_write=add_read_response(m, computer.ram, word, self.latency),
            i_address=computer.ram.address,
            i_write_data=computer.ram.write_data,
            o_read_data=word,
        )

        panel = computer.panel
        preset_index = Signal(range(len(self.registers) + 1))
        with m.Switch(preset_index):
            for index, (register, value) in enumerate(self.registers.items()):
                with m.Case(index):
                    m.d.comb += [computer.pause.eq(1), panel.write.eq(1)]
                    m.d.comb += [panel.select.eq(register), panel.write_data.eq(value)]
                    m.d.sync += preset_index.eq(index + 1)
        return m
