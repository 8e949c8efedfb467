"""Shows that a kernel which takes a chunk of tokens at a time computes a token-by-token scan."""
