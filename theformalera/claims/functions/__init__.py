"""Turns a claim about a function into programs, by running its Python on symbolic sizes."""
