"""Equality of real terms: a normal form, and a test for zero."""
