// Runs lc3_system for +instructions=N with the keys in keys.bin, which arrive +key_delay=N apart.
// Prints each character and each step, then the cycles taken and whether the clock still runs.
module bench;
  reg clk = 0, rst = 1;
  integer goal, key_delay, keys, key, key_due, instructions = 0, cycles = 0;
  wire key_taken, printing, paused, running, retiring, interrupt;
  wire [7:0] character;
  wire [15:0] address, word;
  wire key_ready = key >= 0 && instructions >= key_due;

  lc3_system system (
    .clk(clk), .rst(rst), .paused(paused), .running(running),
    .keys__valid(key_ready), .keys__ready(key_taken), .keys__payload(key[7:0]),
    .characters__valid(printing), .characters__ready(1'b1), .characters__payload(character),
    .retire__valid(retiring), .retire__address(address), .retire__word(word),
    .retire__interrupt(interrupt)
  );

  initial begin
    if (!$value$plusargs("instructions=%d", goal)) $finish;
    if (!$value$plusargs("key_delay=%d", key_delay)) $finish;
    key_due = key_delay;
    keys = $fopen("keys.bin", "rb");
    key = $fgetc(keys);
    #12 rst = 0;
  end

  always #5 clk = !clk;

  always @(posedge clk) if (!rst) begin
    if (instructions == goal || (paused && !running)) begin
      $display("end %0d %0d", cycles, running);
      $finish;
    end
    if (!paused) cycles <= cycles + 1;
    if (printing) $display("character %0d", character);
    if (retiring) $display("step %0d %0d %0d", address, word, interrupt);
    if (retiring && !interrupt) instructions <= instructions + 1;
    if (key_ready && key_taken) begin
      key <= $fgetc(keys);
      key_due <= instructions + 1 + key_delay;
    end
  end
endmodule
