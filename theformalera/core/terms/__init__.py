"""Integer, boolean and real terms: the language that kernels and specs are both read into."""
