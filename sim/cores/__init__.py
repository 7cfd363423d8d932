"""Testing and proving a Verilog core: `lc3hw verify` and `lc3hw prove --core`."""
