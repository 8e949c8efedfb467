"""The GPU that is proved for, and its limits, which the prover and the replay both respect.

A process has one at a time, since a file's import may already ask which it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

GRID_LIMITS = (2**31 - 1, 65535, 65535)
MOST_PROGRAMS = 2**31 - 1
"""The launcher multiplies the grid's axes in a C int. CUDA's runs only if that is positive."""
MOST_WORK_ITEMS = 2**32 - 1
"""HIP's limit, along each axis, on the programs times the threads of one."""
MOST_THREADS = 1024
DESCRIPTOR_BYTES = 16
"""A descriptor's base and rows are aligned to this. TMA writes whole chunks of this size."""
ALIGNED = 16
"""Triton compiles apart the addresses and the integers that this divides."""


class Gpu(NamedTuple):
    """From `device` on, these are the figures of one card of the kind."""

    name: str
    backend: str
    arch: int | str
    warp_threads: int
    """These three make Triton's `GPUTarget`."""
    capability: tuple[int, int]
    device: str
    multiprocessors: int
    shared_memory: int
    """The most bytes for one program."""
    memory_gb: int

    @property
    def is_amd(self) -> bool:
        return self.backend == "hip"

    @property
    def has_tma(self) -> bool:
        """Without it, Triton turns a descriptor's access into a masked one through pointers."""
        return not self.is_amd and self.capability >= (9, 0)

    @property
    def most_warps(self) -> int:
        return MOST_THREADS // self.warp_threads

    @property
    def usual_stages(self) -> int:
        return 2 if self.is_amd else 3

    def refusal(self, num_warps: int | None, num_ctas: int | None) -> str | None:
        """Why Triton cannot launch with these options."""
        most = self.most_warps
        if num_warps is not None and (not 1 <= num_warps <= most or num_warps.bit_count() > 1):
            return f"num_warps is {num_warps}, but it must be a power of 2 from 1 to {most}"
        if (num_ctas or 1) > 1 and not self.has_tma:
            return f"num_ctas is {num_ctas}, but {self.name} has no clusters of CTAs"
        return None

    def grid_fault(self, grid: tuple[int, ...], num_warps: int) -> str | None:
        """Why a grid with some programs surely does not run. HIP's releases differ on the rest."""
        limits = GRID_LIMITS
        if self.is_amd:
            limits = (MOST_WORK_ITEMS // (self.warp_threads * num_warps), *GRID_LIMITS[:1] * 2)
        for axis, (size, limit) in enumerate(zip(grid, limits, strict=True)):
            if not 0 < size <= limit:
                warps = f" with num_warps={num_warps}" * (self.is_amd and axis == 0)
                allowed = f"{self.backend.upper()} allows only 0 to {limit} there{warps}"
                return f"grid axis {axis} is {size}, but {allowed}"
        count = grid[0] * grid[1] * grid[2]
        if count % 2**32 == 0 if self.is_amd else count > MOST_PROGRAMS:
            return (
                f"the grid has {count} programs: Triton's launcher counts them in a C int, and "
                "from 2**31 it may launch none; give each program more work"
            )
        return None


GPUS = {
    one.name: one
    for one in (
        Gpu("sm80", "cuda", 80, 32, (8, 0), "NVIDIA A100-SXM4-80GB", 108, 166912, 80),
        Gpu("sm90", "cuda", 90, 32, (9, 0), "NVIDIA H100 80GB HBM3", 132, 232448, 80),
        Gpu("sm100", "cuda", 100, 32, (10, 0), "NVIDIA B200", 148, 232448, 180),
        Gpu("gfx942", "hip", "gfx942", 64, (9, 4), "AMD Instinct MI300X", 304, 65536, 192),
    )
}
DEFAULT = "sm90"
_selected = GPUS[DEFAULT]


def gpu() -> Gpu:
    return _selected


def warp_threads() -> int:
    return _selected.warp_threads


def select(name: str) -> None:
    """Call this before any of the user's code is imported."""
    global _selected
    _selected = GPUS[name]


@contextmanager
def selected(name: str) -> Iterator[None]:
    before = _selected.name
    select(name)
    try:
        yield
    finally:
        select(before)
