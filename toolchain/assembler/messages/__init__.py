"""The text of errors and warnings, imported on first use. Reporters only read the parse tree."""
