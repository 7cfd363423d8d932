"""Test vectors for another simulator or Verilog core: `lc3hw vectors`."""
