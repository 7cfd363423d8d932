"""Reads Verilog and SystemVerilog, through Yosys, into a netlist for the compiled engine."""
