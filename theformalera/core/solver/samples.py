"""Finds counterexamples to goals by trying a fixed set of small assignments.

Most goals that the prover tries are false, and this shows it far sooner than a solver does. It
only ever answers "not proved", so a mistake here can cost a proof and nothing more.
"""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.words import is_hash

COUNT = 384
Column = np.ndarray
"""A term's value under each assignment."""

_EXACT = 2.0**52
_TINY = 1e-7
_SCALES, _SHARES = np.random.default_rng(0).random((2, 8192 + COUNT))
_SIZE_REACH = 2 ** (11 * _SCALES**0.6)
_INDEX_REACH = np.where(_SCALES > 0.93, 2**13, 2 ** (10 * _SCALES**2.5))
_ALIKE = COUNT // 2
"""In this many assignments all sizes are equal, and so meet the bounds that they set each other."""
_COMMON_SIZE = np.floor(2 ** (3 + 10 * _SHARES[:_ALIKE]))
_COMMON_SIZE[::4] = 2 ** np.ceil(np.log2(_COMMON_SIZE[::4]))  # for sizes that a block must divide
_ROWS = np.arange(COUNT)
_OPERATORS: dict[str, Callable[..., Column]] = {
    "div": lambda a, b: np.where(b == 0, 0, a // np.where(b == 0, 1, b)),
    "mod": lambda a, b: np.where(b == 0, a, a % np.where(b == 0, 1, b)),
    "min": np.minimum,
    "max": np.maximum,
    "ite": np.where,
    "eq": lambda p: p == 0,
    "pos": lambda x: x > _TINY,
    "zero": lambda x: np.abs(x) <= _TINY,
    "add": lambda *parts: functools.reduce(np.add, parts),
    "mul": lambda *parts: functools.reduce(np.multiply, parts),
    "exp": np.exp,
    "log": np.log,
    "real": np.asarray,
    "size": np.asarray,
    "floor": np.floor,
    "pi": lambda: np.full(COUNT, np.pi),
    "larger": lambda g, a, h, b: np.where(g & h, np.maximum(a, b), g * a + h * b),
    "not": np.logical_not,
    "and": lambda *parts: functools.reduce(np.logical_and, parts),
    "or": lambda *parts: functools.reduce(np.logical_or, parts),
}


def _unknown(term: Term, args: list[Column]) -> Column:
    """Small values, equal for equal arguments. Sizes start at 1 and lean larger than indices."""
    start: Any = zlib.crc32(term.data.encode()) if term.op in ("var", "app") else term.id * 131
    start %= 8192
    for arg in args:
        start = (start * 31 + arg.astype(np.int64) * 397) % 8192
    position = start + _ROWS if args else slice(start, start + COUNT)
    scale, share = _SCALES[position], _SHARES[position]
    if term.sort is Sort.BOOL:
        return share < 0.5
    if term.sort is Sort.REAL:
        signs = reals.signs_of(term)
        return (0.25 + 2 * share) * (
            np.where(scale < 0.4, min(signs), max(signs))
            if {-1, 1} <= signs
            else max(signs) or min(signs)
        )
    lo = max(term.lo, -1 if term.op == "var" else min(0, term.hi))
    reach = (_SIZE_REACH if lo > 0 else _INDEX_REACH)[position]
    values = np.floor(share * np.minimum(reach, float(term.hi - lo + 1)))
    if lo > 0:
        values[:_ALIKE] = np.clip(_COMMON_SIZE - lo, 0, float(term.hi - lo))
    return (
        values + lo if lo >= 0 else np.where(scale > 0.98, lo, np.minimum(values, float(term.hi)))
    )


@functools.lru_cache(maxsize=30_000)
def column(term: Term) -> Column | None:
    """None for a term with a quantifier, or with numbers too large to hold exactly.

    A sum or a maximum is an unknown, as it is to the solver, and a hash is anything in its range.
    """
    if term.op in ("sum", "top", "nth", "fold", "opaque"):
        return _unknown(term, [])
    if term.op in ("mod", "bitxor") and is_hash(term) and term.hi - term.lo < _EXACT:
        start = term.id * 131 % 8192
        return np.floor(term.lo + _SHARES[start : start + COUNT] * (term.hi - term.lo + 1))
    if term.op == "exists":
        return None
    if term.op == "const":
        return np.full(COUNT, term.data if term.sort is Sort.BOOL else float(term.data))
    args = [found for arg in term.args if (found := column(arg)) is not None]
    if len(args) < len(term.args):
        return None
    if term.op in ("var", "app"):
        return _unknown(term, args)
    if term.op == "poly":
        atoms = dict(zip(term.args, args, strict=True))
        total = np.zeros(COUNT)
        for monomial, c in term.data:
            total += math.prod((atoms[atom] for atom in monomial), start=float(c))
        return total
    if term.op == "ge":
        return args[0] >= 0
    numbers = (arg for arg in args if arg.dtype != bool)
    if (term.op not in _OPERATORS and term.op != "pow") or any(
        np.abs(arg).max() > _EXACT for arg in numbers
    ):
        return None
    with np.errstate(all="ignore"):
        result = args[0] ** float(term.data) if term.op == "pow" else _OPERATORS[term.op](*args)
    return np.nan_to_num(result, neginf=0, posinf=0) if term.op in ("pow", "log") else result


def satisfying(formulas: list[Term], among: Column | None) -> Column | None:
    """Which of these assignments satisfy the formulas. None if none does, or it cannot be told."""
    if among is None:
        return None
    for formula in formulas:
        if (holds := column(formula)) is None:
            return None
        among = among & holds
    return among if np.count_nonzero(among) else None


EVERY = np.ones(COUNT, dtype=bool)
