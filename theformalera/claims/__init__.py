"""Turns what users write into the programs that a proof must cover."""
