"""Facts about the entries of tensors."""

from __future__ import annotations

from dataclasses import dataclass

from theformalera.core.terms.core import Term


@dataclass(frozen=True)
class Axiom:
    """A fact about entries, for all values of the variables in its patterns.

    Each pattern is `tensor.at(...)` of distinct unbounded variables. The solver instantiates the
    body for each choice of entries that a query mentions, so the body carries its own range
    conditions. A fact about two tensors at one index is two axioms, one with each pattern.
    """

    patterns: tuple[Term, ...]
    body: Term
    deep: bool = False
    """Its instances cost much, so only hard queries get them."""
    rare: bool = False
    """It is deep and seldom needed, so a hard query is first tried without it."""
