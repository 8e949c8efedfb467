"""Verifies a claim about a whole function."""
