"""Finds faults with no spec: records a command's calls, and proves each function safe."""
