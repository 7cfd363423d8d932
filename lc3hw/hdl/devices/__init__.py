"""The memory-mapped devices."""
