"""Words back to source text."""
