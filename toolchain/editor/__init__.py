"""Editor support: the formatter and the language server."""
