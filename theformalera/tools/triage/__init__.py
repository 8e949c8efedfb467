"""Sorts the preconditions that a change touches against how the system is deployed."""
