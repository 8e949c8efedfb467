"""Checks that a scenario is one that the claim covers. No fault is reported under any other."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from theformalera import dtypes
from theformalera.claims.variant import Variant
from theformalera.core.program import strides
from theformalera.core.program.steps import Pointer, Scalar
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term, ordered, subterms, var
from theformalera.core.terms.rewrite import replacing
from theformalera.refute.state.world import World, every_index
from theformalera.refute.tiles import Array

_MOST_CASES = 2**21


@cache
def hypotheses(variant: Variant) -> tuple[Term, ...]:
    return (*variant.facts, *(strides.nesting(buffer) for buffer in variant.buffers))


@cache
def variables(variant: Variant) -> tuple[Term, ...]:
    """Every variable that a scenario must give a value, dims first."""
    terms = [*variant.scalars.values(), *variant.facts]
    terms += [size for tensor in variant.tensors.values() for size in tensor.shape]
    bound: set[Term] = set()
    for launch in variant.launches:
        terms += launch.grid
        for argument in (*launch.arguments.values(), *map(Pointer, launch.reached)):
            if isinstance(argument, Scalar) and isinstance(argument.value, Term):
                terms.append(argument.value)
            elif isinstance(argument, Pointer):
                buffer = argument.buffer
                terms += (*buffer.sizes, *buffer.strides, buffer.offset, argument.offset)
                terms += (term for view in buffer.views for term in (*view.cell, view.owned))
                bound.update(i for view in buffer.views for i in view.index)
    for axiom in variant.axioms:
        terms.append(axiom.body)
        bound.update(i for pattern in axiom.patterns for i in pattern.args)
    dims = [dim for dim in variant.dims.values() if dim.op == "var"]
    return tuple(dict.fromkeys((*dims, *ordered({v for t in terms for v in t.free} - bound))))


def drawn_tensors(variant: Variant) -> list[Tensor]:
    """The tensors whose entries a scenario chooses."""
    given = (t for t in variant.tensors.values() if t.role in (Role.INPUT, Role.TABLE))
    return [tensor for tensor in given if tensor.formula is None]


@cache
def pointwise(axiom: Axiom) -> tuple[tuple[Term, ...], tuple[Term, ...], Term] | None:
    """Entries, variables for them, and a condition on just those that implies the axiom."""
    if len(axiom.patterns) != 1:
        return None
    index = axiom.patterns[0].args
    entries = tuple(t for t in subterms(axiom.body) if t.op == "app" and t.args == index)
    standins = tuple(var(f"entry.of.{t.data}", t.lo, t.hi, t.sort) for t in entries)
    parts = map(replacing(dict(zip(entries, standins, strict=True))), logic.disjuncts(axiom.body))
    plain = (p for p in parts if p.free.isdisjoint(index) and p.names <= {"real"})
    return entries, standins, logic.any_of(*plain)


def _holds_for_all_values(world: World, axiom: Axiom) -> bool:
    form = pointwise(axiom)
    if form is None:
        return False
    tensors = [world.variant.tensors[entry.data] for entry in form[0]]
    choices = [world.choices(tensor) for tensor in tensors]
    if math.prod(map(len, choices)) > _MOST_CASES:
        return False
    return bool(np.all(world.evaluate(form[2], form[1], np.ix_(*choices))))


def holds(world: World, axiom: Axiom) -> bool:
    """Whether an axiom surely holds. Outside a tensor's shape, each says nothing."""
    if _holds_for_all_values(world, axiom):
        return True
    shapes = [world.numbers(world.variant.tensors[p.data].shape) for p in axiom.patterns]
    if math.prod(map(math.prod, shapes)) > _MOST_CASES:
        return False
    names: list[Term] = []
    values: list[Array] = []
    for n, (pattern, shape) in enumerate(zip(axiom.patterns, shapes, strict=True)):
        names += pattern.args
        values += (i.reshape(-1, *[1] * n) for i in every_index(shape))
    return bool(np.all(world.evaluate(axiom.body, names, values)))


def within_bounds(world: World, tensor: Tensor) -> bool:
    if tensor.sort is Sort.REAL:
        choices = world.choices(tensor)
        return bool((np.isfinite(choices) | (choices == -np.inf) & tensor.minus_inf).all())
    lo, hi = dtypes.INTEGERS[tensor.dtype]
    choices = world.choices(tensor)
    return bool(
        ((choices >= max(lo, tensor.bounds[0])) & (choices <= min(hi, tensor.bounds[1]))).all()
    )


def numbers_fit(world: World) -> bool:
    """Whether the variables are within their bounds, and satisfy the facts and nesting."""
    values, variant = world.scenario.values, world.variant
    if not all(v.data in values and v.lo <= values[v.data] <= v.hi for v in variables(variant)):
        return False
    # Terms are evaluated in 64 bits, so spans are first measured exactly.
    spans = (
        zip(world.numbers(b.sizes), world.numbers(b.strides), strict=True) for b in variant.buffers
    )
    if any(sum(abs(size * step) for size, step in span) >= 2**62 for span in spans):
        return False
    return all(world.number(fact) for fact in hypotheses(variant))


def _checks(world: World) -> Iterator[bool]:
    yield numbers_fit(world)
    yield from (within_bounds(world, tensor) for tensor in drawn_tensors(world.variant))
    yield from (holds(world, axiom) for axiom in world.variant.axioms)


def admitted(world: World) -> bool:
    return all(_checks(world))


@cache
def unpadded(variant: Variant) -> Term:
    """No free stride of a dim longer than 1 is padded."""
    return logic.all_of(*(strides.unpadded(buffer) for buffer in variant.buffers))
