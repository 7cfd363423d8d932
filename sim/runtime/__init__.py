"""Runs a program on an engine: `Machine`, the driver, the console and idle detection."""
