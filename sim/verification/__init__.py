"""Proves that the hardware implements the semantics. It needs the `verify` extra."""
