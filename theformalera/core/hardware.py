"""Limits of the GPU and of Triton's launcher, which the prover and the replay both respect."""

GRID_LIMITS = (2**31 - 1, 65535, 65535)
MOST_PROGRAMS = 2**31 - 1
"""The launcher multiplies the grid's axes in a C int, and runs nothing unless that is positive."""
DESCRIPTOR_BYTES = 16
"""A descriptor's base and rows are aligned to this, and it writes whole chunks of this size."""
WARP_THREADS = 32
ALIGNED = 16
"""Triton compiles apart the addresses and the integers that this divides."""
