"""The language server: what is known of a document, and the protocol that serves it."""
