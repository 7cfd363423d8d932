"""A simulator that compiles the netlist to WebAssembly. It knows nothing of the LC-3."""
