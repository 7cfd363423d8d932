"""Implementations of `Engine`, each of which advances a `State`."""
