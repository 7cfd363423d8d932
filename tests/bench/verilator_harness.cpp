// Runs lc3_computer from x3000 on a RAM in C++, with no keys.
// Usage: harness MEMORY INSTRUCTIONS, where MEMORY holds 65,536 words in the host's byte order.
// The program's output goes to stdout, and the cycles and CPU seconds to stderr.
// Built with --trace, it also writes verilator.vcd.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "Vlc3_computer.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#define DUMP(time) vcd.dump(time)
#else
#define DUMP(time)
#endif

static uint16_t ram[65536];

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[1], "rb") : nullptr;
  if (!file || fread(ram, 2, 65536, file) != 65536) return 1;
  uint64_t left = strtoull(argv[2], nullptr, 10), cycles = 0;

  Vlc3_computer top;
  top.characters___05Fready = 1;
  top.eval();
#if VM_TRACE
  VerilatedVcdC vcd;
  Verilated::traceEverOn(true);
  top.trace(&vcd, 99);
  vcd.open("verilator.vcd");
#endif
  clock_t start = clock();
  while (left && top.running) {
    top.clk = 0;
    top.ram___05Fready = top.ram___05Fenable;
    top.ram___05Fread_data = ram[top.ram___05Faddress];
    top.eval();
    DUMP(10 * cycles + 5);
    if (top.ram___05Fenable && top.ram___05Fwrite) ram[top.ram___05Faddress] = top.ram___05Fwrite_data;
    if (top.characters___05Fvalid) putchar(top.characters___05Fpayload);
    left -= top.retire___05Fvalid;
    top.clk = 1;
    top.eval();
    cycles++;
    DUMP(10 * cycles);
  }
#if VM_TRACE
  vcd.close();
#endif
  fprintf(stderr, "%llu %f\n", (unsigned long long)cycles, double(clock() - start) / CLOCKS_PER_SEC);
}
