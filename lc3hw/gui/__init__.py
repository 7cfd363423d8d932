"""`lc3hw gui`: a browser front end on the assembler and the headless debugger."""
