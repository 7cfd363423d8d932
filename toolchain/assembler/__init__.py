"""Source text to an image: lexer, parser, layout, lints and their messages."""
