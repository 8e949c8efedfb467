"""How a tile is spread over the threads of a program.

A thread's number has the bits of its place in a warp, then those of its warp, then its CTA's.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from theformalera.core.hardware import warp_threads

Basis = tuple[int, ...]
"""What one bit of a thread's or a register's number adds to a lane's index, by xor."""


class Scope(IntEnum):
    """The threads that must wait for each other."""

    THREAD = 0
    WARP = 1
    CTA = 2


@dataclass(frozen=True)
class Layout:
    registers: tuple[Basis, ...]
    threads: tuple[Basis, ...]

    @property
    def size(self) -> int:
        """How many lanes it covers."""
        return 1 << _rank(map(_packed, (*self.registers, *self.threads)))

    @property
    def spare(self) -> int:
        """The bits in which threads that hold the same lanes differ. Those with all 0 store."""
        return sum(1 << bit for bit, basis in enumerate(self.threads) if not any(basis))

    def along(self, axis: int) -> int:
        """The bits in which threads that hold different parts of this axis differ."""
        return sum(1 << bit for bit, basis in enumerate(self.threads) if basis[axis])

    @property
    def is_plain(self) -> bool:
        """Whether each bit that is not spare stands for one bit of the index, and alone."""
        used = [_packed(basis) for basis in (*self.registers, *self.threads) if any(basis)]
        return len(set(used)) == len(used) and all(n.bit_count() == 1 for n in used)

    def _fields(self) -> Iterator[tuple[int, int, int, int]]:
        """Each run of a thread's bits that is a run of an index's: axis, step, count, place."""
        bit = 0
        while bit < len(self.threads):
            basis, end = self.threads[bit], bit + 1
            if any(basis):
                while self.threads[end : end + 1] == (tuple(n << end - bit for n in basis),):
                    end += 1
                yield basis.index(max(basis)), max(basis), 1 << end - bit, 1 << bit
            bit = end

    def owner(self, lanes: Sequence[Any]) -> Any:
        """The thread that would store a lane, given as terms or arrays. The layout is plain."""
        return sum(lanes[axis] // step % count * at for axis, step, count, at in self._fields())

    def first_lane(self, thread: Any, rank: int) -> list[Any]:
        """The lane in a thread's first register. The layout is plain."""
        lanes = [0] * rank
        for axis, step, count, at in self._fields():
            lanes[axis] += thread // at % count * step
        return lanes


def scope_of(bits: int) -> Scope:
    """Who takes part in an exchange between threads that differ in these bits."""
    return Scope.CTA if bits >= warp_threads() else Scope.WARP if bits else Scope.THREAD


def exchange(source: Layout, target: Layout) -> Scope:
    """The least scope within which each thread's new lanes are all to be had."""
    for scope, inner in ((Scope.THREAD, 0), (Scope.WARP, warp_threads().bit_length() - 1)):
        outer = zip(source.threads[inner:], target.threads[inner:], strict=True)
        needed = [*map(_packed, (*target.registers, *target.threads[:inner]))]
        needed += [_packed(old) ^ _packed(new) for old, new in outer]
        held = [*map(_packed, (*source.registers, *source.threads[:inner]))]
        if _rank([*held, *needed]) == _rank(held):
            return scope
    return Scope.CTA


def _packed(basis: Basis) -> int:
    return sum(n << 32 * axis for axis, n in enumerate(basis))


def _rank(vectors: Iterable[int]) -> int:
    independent: list[int] = []
    for vector in vectors:
        for other in independent:
            vector = min(vector, vector ^ other)
        independent += [vector] * bool(vector)
    return len(independent)
