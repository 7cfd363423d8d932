// Runs examples/cores/textbook.v on a RAM in C++ that is ready after one cycle, with no keys.
// Usage: harness MEMORY CYCLES, where MEMORY holds 65,536 words in the host's byte order.
// The program's output goes to stdout, and the final RAM to MEMORY. The CPU seconds go to stderr.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "Vtextbook.h"

static uint16_t ram[65536];

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[1], "r+b") : nullptr;
  if (!file || fread(ram, 2, 65536, file) != 65536) return 1;
  Vtextbook top;
  for (int level : {1, 0, 1}) {
    top.rst_n = level;
    top.eval();
  }
  clock_t start = clock();
  for (uint64_t count = strtoull(argv[2], nullptr, 10); count; count--) {
    bool is_done = (top.mem_re || top.mem_we) && !top.mem_ready;
    uint16_t address = top.mem_addr, word = address == 0xFE04 ? 0x8000 : ram[address];
    if (is_done && top.mem_we) {
      if (address == 0xFE06) putchar(top.mem_wdata);
      if (address < 0xFE00) ram[address] = top.mem_wdata;
    }
    top.clk = 1;
    top.eval();
    top.clk = 0;
    top.mem_ready = is_done;
    if (is_done) top.mem_rdata = word;
    top.eval();
  }
  fprintf(stderr, "%f\n", double(clock() - start) / CLOCKS_PER_SEC);
  rewind(file);
  return fwrite(ram, 2, 65536, file) != 65536 || fclose(file);
}
