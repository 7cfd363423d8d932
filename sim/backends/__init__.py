"""Hosts for generated code and simulators for any design. Nothing here knows the LC-3."""
