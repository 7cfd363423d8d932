"""An engine that runs programs on a Verilog core, which a core file describes."""
