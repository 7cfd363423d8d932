"""The built-in extensions, one in each file."""
