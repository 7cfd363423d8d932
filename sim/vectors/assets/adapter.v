// Connects a core to testbench.v. As written, the core is the lc3_cpu of `lc3hw verilog`.
// Replace the body with your own core. `lc3hw vectors` never overwrites this file.
`timescale 1ns / 1ps

module lc3_adapter (
  input clk,
  input rst,  // active high, for four clock cycles

  // An access lasts until the cycle in which memory_ready is high.
  output memory_enable,
  output memory_write,
  output [15:0] memory_address,
  output [15:0] memory_write_data,
  input [15:0] memory_read_data,
  input memory_ready,

  // High in the first cycle of each step, and no other. The registers are compared in that cycle.
  output boundary,
  output [127:0] registers,  // {R7, ..., R1, R0}
  output [15:0] pc,
  output [2:0] cc,  // {N, Z, P}

  // A core can ignore the rest, if the program uses no interrupt and starts as the core does.
  input interrupt_request,
  input [2:0] interrupt_priority,
  input [7:0] interrupt_vector,
  input [191:0] start_state,  // {Saved_USP, Saved_SSP, PSR, PC, R7, ..., R0}
  input [1:0] edition,
  input protect
);
  // After a reset, pause the CPU and set its 12 registers through the panel.
  reg [3:0] preset_index;
  wire is_presetting = preset_index < 12;
  always @(posedge clk)
    if (rst) preset_index <= 0;
    else if (is_presetting) preset_index <= preset_index + 1;

  wire is_fetching;
  wire [15:0] psr;
  lc3_cpu cpu (
    .clk(clk), .rst(rst), .protect(protect), .pause(is_presetting),
    .memory__enable(memory_enable), .memory__write(memory_write),
    .memory__address(memory_address), .memory__write_data(memory_write_data),
    .memory__read_data(memory_read_data), .memory__ready(memory_ready),
    .interrupt__request(interrupt_request), .interrupt__priority(interrupt_priority),
    .interrupt__vector(interrupt_vector),
    .panel__write(is_presetting), .panel__select(preset_index),
    .panel__write_data(start_state[16*preset_index+:16]),
    .store_psr(edition == 3 && memory_ready && memory_write && memory_address == 16'hFFFC),
    .retire__boundary(is_fetching), .retire__next_address(pc), .psr(psr)
  );

  assign boundary = is_fetching && !is_presetting;
  assign cc = psr[2:0];
  assign registers = {
    cpu.register_file.r7, cpu.register_file.r6, cpu.register_file.r5, cpu.register_file.r4,
    cpu.register_file.r3, cpu.register_file.r2, cpu.register_file.r1, cpu.register_file.r0
  };
endmodule
