"""Runs one generic program of a launch on terms."""
