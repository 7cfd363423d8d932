"""The control unit: the control word, the microcode, and the components that execute it."""
