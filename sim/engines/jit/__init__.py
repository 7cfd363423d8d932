"""The just-in-time compiler: the semantics, traced on symbolic values into WebAssembly."""
