"""Reads a spec's nodes: their types and expressions, and how to run or trace one."""
