"""Writes an Amaranth design as Verilog that keeps its names, modules and expressions."""
