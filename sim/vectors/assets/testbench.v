// Runs the core in lc3_adapter on memory.memh, and compares each step with trace.txt.
// Prints PASS, or prints FAIL with the first wrong step and exits with a status other than 0.
//
//   +vectors=DIRECTORY  where those two files are (default: the working directory)
//   +latency=N          clock cycles for each memory access (default: 1)
//   +vcd=FILE           write a waveform
`timescale 1ns / 1ps

module testbench;
  localparam MAX_STEP_CYCLES = 1000;  // at a latency of 1

  // The columns of trace.txt
  localparam ADDRESS = 0, WORD = 1, INTERRUPT = 2, R0 = 3, PC = 11, PSR = 12, SAVED_USP = 14;
  localparam STORE_COUNT = 15, STORES = 16, VECTOR = 20, DEVICE_ADDRESS = 21, DEVICE_VALUE = 22;
  localparam COLUMN_COUNT = 23;

  reg clk = 0, rst = 1;
  reg [191:0] start_state = 0;
  reg interrupt_request = 0;
  reg [2:0] interrupt_priority = 0;
  reg [7:0] interrupt_vector = 0;
  integer edition = 3, protect = 0, latency = 1;

  wire memory_enable, memory_write, memory_ready, boundary;
  wire [15:0] memory_address, memory_write_data, memory_read_data, pc;
  wire [127:0] registers;
  wire [2:0] cc;

  lc3_adapter adapter (
    .clk(clk), .rst(rst),
    .memory_enable(memory_enable), .memory_write(memory_write), .memory_address(memory_address),
    .memory_write_data(memory_write_data), .memory_read_data(memory_read_data),
    .memory_ready(memory_ready),
    .boundary(boundary), .registers(registers), .pc(pc), .cc(cc),
    .interrupt_request(interrupt_request), .interrupt_priority(interrupt_priority),
    .interrupt_vector(interrupt_vector),
    .start_state(start_state), .edition(edition[1:0]), .protect(protect[0])
  );

  // Memory. There are no devices: the trace gives the value that each step reads from one.
  reg [15:0] memory [0:65535];
  reg [15:0] device_address = 0, device_value = 0;
  integer wait_count = 0;
  wire is_device = device_address != 0 && memory_address == device_address;
  wire [15:0] word = is_device ? device_value : memory[memory_address];
  wire is_last_cycle = wait_count == latency - 1;
  assign memory_ready = memory_enable && is_last_cycle;
  assign memory_read_data = is_last_cycle ? word : ~word;  // wrong unless the core waits
  always @(posedge clk) begin
    wait_count <= !rst && memory_enable && !memory_ready ? wait_count + 1 : 0;
    if (!rst && memory_ready && memory_write) memory[memory_address] <= memory_write_data;
  end

  reg [8*200-1:0] directory, path, comment;
  reg [15:0] row [0:COLUMN_COUNT-1];  // of the step in progress
  reg [15:0] expected [0:8], reset_values [0:8];  // R0 to R7, then CC
  reg [8:0] has_changed = 0;
  reg has_failed = 0, has_ended = 0;
  integer trace, step_count = 0, cycle_count = 0, step_cycle_count = 0, store_count = 0, index;

  // Reads the next line of the trace into `row` and `comment`, or sets `has_ended`.
  task read_row;
    reg [15:0] value;
    integer column, count;
    begin
      count = 0;
      for (column = 0; column < COLUMN_COUNT; column = column + 1)
        if (count == column) if ($fscanf(trace, "%h", value) == 1) begin
          row[column] = value;
          count = count + 1;
        end
      if (count == COLUMN_COUNT) count = $fgets(comment, trace);
      else begin
        if (count == 0) has_ended = $fscanf(trace, " // end: %d", count) == 1;
        if (!has_ended || count != step_count)
          $fatal(1, "trace.txt is truncated or malformed after step %0d", step_count);
      end
    end
  endtask

  // Names the step, before the first of its differences.
  task report_step;
    begin
      if (!has_failed && step_count == 0) $display("FAIL: before the first step");
      else if (!has_failed)
        $write("FAIL: step %0d, x%h at x%h%0s", step_count, row[WORD], row[ADDRESS], comment);
      has_failed = 1;
    end
  endtask

  // A register may keep its value from reset, even x, until the trace first changes it.
  task check_registers;
    reg [15:0] actual, value;
    begin
      for (index = 0; index <= 8; index = index + 1) begin
        actual = index < 8 ? registers[16*index+:16] : {13'd0, cc};
        value = index < 8 ? row[R0+index] : row[PSR] & 16'h0007;
        if (step_count == 0) reset_values[index] = actual;
        else if (value != expected[index]) has_changed[index] = 1;
        expected[index] = value;
        if (actual !== value && (has_changed[index] || actual !== reset_values[index])) begin
          report_step;
          if (index < 8) $display("  R%0d is x%h, expected x%h", index, actual, value);
          else $display("  NZP is %b, expected %b", cc, value[2:0]);
        end
      end
      if (pc !== row[PC]) begin
        report_step;
        $display("  PC is x%h, expected x%h", pc, row[PC]);
      end
      if (store_count < row[STORE_COUNT]) begin
        report_step;
        $display("  made %0d stores, expected %0d", store_count, row[STORE_COUNT]);
      end
    end
  endtask

  // The trace has a step's first two stores, and a count of 3 means 3 or more.
  task check_store;
    begin
      if (store_count >= row[STORE_COUNT] && row[STORE_COUNT] < 3) begin
        report_step;
        $display("  stored x%h at x%h, expected %0d stores", memory_write_data, memory_address,
                 row[STORE_COUNT]);
      end else if (store_count < 2) begin
        index = STORES + 2 * store_count;
        if (memory_address !== row[index] || memory_write_data !== row[index+1]) begin
          report_step;
          $display("  stored x%h at x%h, expected x%h at x%h", memory_write_data, memory_address,
                   row[index+1], row[index]);
        end
      end
      store_count = store_count + 1;
    end
  endtask

  task start_step;
    begin
      step_count = step_count + 1;
      step_cycle_count = 0;
      store_count = 0;
      interrupt_request = row[INTERRUPT][0];
      interrupt_priority = interrupt_request ? row[PSR][10:8] : 3'd0;
      interrupt_vector = row[VECTOR][7:0];
      device_address = row[DEVICE_ADDRESS];
      device_value = row[DEVICE_VALUE];
    end
  endtask

  initial begin
    if (!$value$plusargs("vectors=%s", directory)) directory = ".";
    if ($value$plusargs("latency=%d", latency))
      if ((latency > 0) !== 1) $fatal(1, "+latency must be a whole number from 1");
    if ($value$plusargs("vcd=%s", path)) begin
      $dumpfile(path);
      $dumpvars(0, adapter);
    end
    $sformat(path, "%0s/trace.txt", directory);
    trace = $fopen(path, "r");
    if (trace == 0) $fatal(1, "cannot open %0s: give +vectors=DIRECTORY", path);
    if ($fscanf(trace, "// Generated by lc3hw: edition %d, protect %d\n", edition, protect) != 2)
      $fatal(1, "%0s is not a trace from `lc3hw vectors`", path);
    index = $fgets(comment, trace);  // the names of the columns
    $sformat(path, "%0s/memory.memh", directory);
    $readmemh(path, memory);
    read_row;
    for (index = R0; index <= SAVED_USP; index = index + 1)
      start_state[16*(index-R0)+:16] = row[index];

    repeat (4) begin
      #5 clk = 1;
      #5 clk = 0;
    end
    rst = 0;
    while (!has_ended) begin
      #2 if (boundary) begin
        check_registers;
        if (!has_failed) read_row;
        if (!has_failed && !has_ended) start_step;
      end
      #2 if (!has_failed && !has_ended) begin
        if (memory_ready && memory_write) check_store;
        if (step_count > 0) cycle_count = cycle_count + 1;
        step_cycle_count = step_cycle_count + 1;
        if (step_cycle_count > MAX_STEP_CYCLES * latency) begin
          report_step;
          $display("  boundary has not been high for %0d cycles", MAX_STEP_CYCLES * latency);
        end
      end
      if (has_failed) $fatal(1, "the core differs from the trace");
      #1 clk = 1;
      #5 clk = 0;
    end
    $display("PASS: %0d steps in %0d cycles", step_count, cycle_count);
    $finish;
  end
endmodule
