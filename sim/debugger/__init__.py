"""A headless debugger that runs any engine in both directions. Front ends use `Debugger`."""
