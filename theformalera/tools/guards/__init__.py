"""Writes the module that checks, at run time, that a launch is one that was proved."""
