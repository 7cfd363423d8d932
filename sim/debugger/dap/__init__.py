"""The Debug Adapter Protocol: a front end of the debugger for editors."""
