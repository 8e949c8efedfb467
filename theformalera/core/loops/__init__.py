"""Closed forms for the values that a loop carries."""
