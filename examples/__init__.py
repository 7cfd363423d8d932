"""Installed as `lc3hw.examples`, for `lc3hw examples` and the browser application."""
