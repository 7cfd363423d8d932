// A core in another style than the export's, for programs with no trap: two cycles a step, no ready
// signal, an active-low reset, and registers and condition codes that start as x.
module lc3_adapter (
  input clk, rst, memory_ready, interrupt_request, protect,
  output memory_enable, memory_write, boundary,
  output [15:0] memory_address, memory_write_data, pc,
  input [15:0] memory_read_data,
  output [127:0] registers, output [2:0] cc,
  input [2:0] interrupt_priority, input [7:0] interrupt_vector,
  input [191:0] start_state, input [1:0] edition
);
  small_core core (clk, !rst, memory_address, memory_read_data, memory_write_data, memory_write);
  assign memory_enable = 1, boundary = !core.is_executing, pc = core.pc, cc = core.nzp;
  assign registers =
    {core.r[7], core.r[6], core.r[5], core.r[4], core.r[3], core.r[2], core.r[1], core.r[0]};
endmodule

module small_core (
  input clk, rst_n, output [15:0] address, input [15:0] data_in, output [15:0] data_out, output write
);
  reg [15:0] r [0:7], pc, ir;
  reg [2:0] nzp;
  reg is_executing;
  wire [15:0] target = pc + {{7{ir[8]}}, ir[8:0]};
  wire [15:0] sum = r[ir[8:6]] + (ir[5] ? {{11{ir[4]}}, ir[4:0]} : r[ir[2:0]]);
  wire [15:0] result = ir[15:12] == 2 ? data_in : sum;
  assign address = is_executing ? target : pc;
  assign data_out = r[ir[11:9]], write = is_executing && ir[15:12] == 3;
  always @(posedge clk)
    if (!rst_n) {pc, is_executing} <= {16'h3000, 1'b0};
    else if (!is_executing) {ir, pc, is_executing} <= {data_in, pc + 16'd1, 1'b1};
    else begin
      is_executing <= 0;
      if (ir[15:12] == 0 && ir[11:9] & nzp) pc <= target;
      if (ir[15:12] == 1 || ir[15:12] == 2) begin
        r[ir[11:9]] <= result;
        nzp <= result[15] ? 4 : result ? 1 : 2;
      end
    end
endmodule
