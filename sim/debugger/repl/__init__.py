"""The terminal front end of the debugger."""
