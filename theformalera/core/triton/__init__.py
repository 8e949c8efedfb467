"""Triton functions to IR, and what can be read from that IR."""
