"""Simulating the Amaranth design, cycle by cycle."""
