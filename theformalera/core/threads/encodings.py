"""Reads the layouts that Triton prints. That of a product's operand is left unknown."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from theformalera.core.threads.layouts import Basis, Layout

_ALIAS = re.compile(r"(?m)^(#\w+) = (#ttg\..*)$")
_SLICE = re.compile(r"#ttg\.slice<\{dim = (\d+), parent = (.*)\}>")
_LISTS = re.compile(r"#ttg\.(blocked|linear|nvidia_mma)<\{([\w =,\[\]]*)\}>")


class Encodings:
    """The layouts of one printed module."""

    def __init__(self, text: str, threads: int) -> None:
        self._aliases, self.threads = dict(_ALIAS.findall(text)), threads

    def layout(self, encoding: str, shape: tuple[int, ...]) -> Layout | None:
        if not shape:
            return Layout((), ((),) * (self.threads.bit_length() - 1))
        whole = re.sub(r"#\w+\b(?!\.)", self._expanded, encoding)
        layout = _read(whole, shape)
        return layout if layout and 1 << len(layout.threads) == self.threads else None

    def _expanded(self, alias: re.Match[str]) -> str:
        return re.sub(r"#\w+\b(?!\.)", self._expanded, self._aliases.get(alias[0], "?"))


@cache
def _read(encoding: str, shape: tuple[int, ...]) -> Layout | None:
    if sliced := _SLICE.fullmatch(encoding):
        axis = int(sliced[1])
        if (parent := _read(sliced[2], (*shape[:axis], 1, *shape[axis:]))) is None:
            return None
        parts = (parent.registers, parent.threads)
        return Layout(*(tuple(b[:axis] + b[axis + 1 :] for b in part) for part in parts))
    if (found := _LISTS.fullmatch(encoding)) is None:
        return None
    fields = ast.literal_eval("{" + re.sub(r"(\w+) =", r'"\1":', found[2]) + "}")
    if found[1] == "blocked":
        registers, threads = _blocked(fields, shape)
    elif found[1] == "nvidia_mma":
        if len(shape) != 2 or fields["versionMajor"] not in (2, 3):
            return None
        registers, threads = _accumulator(fields, shape)
    else:
        registers, threads = fields["register"], fields["lane"] + fields["warp"] + fields["block"]
    layout = Layout(_within(registers, shape), _within(threads, shape))
    return layout if layout.size == math.prod(shape) else None


def _within(bases: Sequence[Sequence[int]], shape: tuple[int, ...]) -> tuple[Basis, ...]:
    """A layout that is larger than its tile wraps round it."""
    return tuple(tuple(n % size for n, size in zip(b, shape, strict=True)) for b in bases)


def _doubling(counts: Sequence[int], order: Sequence[int], reach: list[int]) -> Iterator[Basis]:
    """Repeat what is laid out so far, so many times along each axis. `reach` grows with it."""
    for axis in order:
        for _ in range(counts[axis].bit_length() - 1):
            yield tuple(reach[axis] * (d == axis) for d in range(len(reach)))
            reach[axis] *= 2


def _accumulator(fields: dict[str, Any], shape: tuple[int, ...]) -> tuple[list[Basis], list[Basis]]:
    """What the tensor cores give, within one CTA."""
    reach, (_, width, *_) = [1, 1], fields["instrShape"]
    registers = [*_doubling([1, 2], [1], reach)]
    threads = [*_doubling([8, 4], [1, 0], reach)]
    registers += _doubling([2, width // 8], [0, 1], reach)
    order = [0, 1] if fields["versionMajor"] == 3 else [1, 0]
    threads += _doubling(fields["warpsPerCTA"], order, reach)
    registers += _doubling([max(shape[d] // reach[d], 1) for d in (0, 1)], [1, 0], reach)
    return registers, threads


def _blocked(fields: dict[str, Any], shape: tuple[int, ...]) -> tuple[list[Basis], list[Basis]]:
    axes, reach = range(len(shape)), [1] * len(shape)
    ctas = fields.get("CGALayout", [])
    if "CTAsPerCGA" in fields:
        split = fields["CTASplitNum"]
        ctas = _within([*_doubling(fields["CTAsPerCGA"], fields["CTAOrder"], [*reach])], split)
    own = [max(shape[d] >> sum(basis[d] > 0 for basis in ctas), 1) for d in axes]
    names = ("sizePerThread", "threadsPerWarp", "warpsPerCTA")
    registers, lanes, warps = ([*_doubling(fields[n], fields["order"], reach)] for n in names)
    registers += _doubling([max(own[d] // reach[d], 1) for d in axes], fields["order"], reach)
    threads = [*_within([*lanes, *warps], tuple(own))]
    threads += (tuple(basis[d] * own[d] for d in axes) for basis in ctas)
    return [*_within(registers, tuple(own))], threads
