"""Reproducers of function claims, which call the function itself."""
