"""Formats the value changes of a VCD at native speed."""
