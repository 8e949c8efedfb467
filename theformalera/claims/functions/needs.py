"""What a reference needs of its inputs, found by following it from one example call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F

from theformalera.claims.functions import views
from theformalera.claims.functions.graph import Expr, Given
from theformalera.claims.functions.paths import Path
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.state import State
from theformalera.claims.functions.symbolic import Approach, SymbolicRun
from theformalera.claims.functions.watcher import machine
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Term, subterms, var
from theformalera.core.terms.rewrite import substitution

_POSITIVE = ("log", "log2", "log10", "sqrt", "rsqrt")
_VIEWS = (views.reshaped, views.permuted, views.expanded, views.stripped)


class Needs(NamedTuple):
    dims: dict[str, tuple[int, int]]
    """The range of each dim that is free."""
    sizes: dict[str, str | int]
    """For every dim: the free one that it equals, or its fixed size."""
    requires: list[str]


class _Guided(Path):
    """The one path that the example takes."""

    def __init__(self, example: Mapping[Term, Term]) -> None:
        super().__init__(Context(), (), [], {})
        self._at_example = substitution(example)

    def decide(self, condition: Term) -> bool:
        answer = self._at_example(condition)
        if answer.op != "const":
            return super().decide(condition)
        if not self.proves(fact := condition if answer.data else logic.not_(condition)):
            self.assume(fact)
        return bool(answer.data)


def _is_coincidence(fact: Term) -> bool:
    """Whether it asks that a product of several dims be a multiple of something."""
    divided = (t for t in subterms(fact) if t.op in ("div", "mod"))
    return fact.op == "eq" and any(len(t.free) > 1 for t in divided)


def _conditions(x: Expr, seen: set[Expr]) -> list[str]:
    """Where an input goes straight into a function that is not defined everywhere."""
    if x in seen:
        return []
    seen.add(x)
    name, given = getattr(x.function, "__name__", ""), dict(x.keywords)
    bounded: list[tuple[object, str]] = [(x.args[0], "{} > 0")] if name in _POSITIVE else []
    if x.function is F.kl_div and not given.get("log_target"):
        bounded.append((x.args[1], "{} > 0"))
    if x.function is F.binary_cross_entropy:
        bounded.append((x.args[0], "0 < {} < 1"))
    if (
        x.function in (torch.pow, torch.Tensor.pow)
        and isinstance(x.args[1], float)
        and x.args[1] % 1
    ):
        bounded.append((x.args[0], "{} > 0"))
    found = []
    for operand, text in bounded:
        while isinstance(operand, Expr) and operand.function in _VIEWS:
            operand = operand.args[0]
        if isinstance(operand, Expr) and isinstance(operand.function, Given):
            found.append(text.format(operand.function.name))
    return found + [text for operand in x.operands for text in _conditions(operand, seen)]


def needs(signature: Signature) -> Needs:
    """The example has each dim at its greatest. If it cannot be followed, every dim is free."""
    assert callable(signature.reference)
    swapped = tuple(w._replace(own=w.other, tensor=w.others) for w in signature.weights if w.other)
    alone = replace(signature, function=signature.reference, reference=None, weights=swapped)
    variables = {name: var(name, *span) for name, span in signature.domain.items()}
    example = {v: ints.const(int(v.hi)) for v in variables.values() if v.op == "var"}
    path, state = _Guided(example), State()
    state.watch(alone.function)
    with machine():
        trace = SymbolicRun(alone, state, path, Approach()).trace()
    # Other sizes meet `view(-1, 400)` only by accident, and then it mixes the samples.
    for fact in filter(_is_coincidence, logic.conjuncts(logic.all_of(*path.assumed))):
        inner = (v for v in fact.free if v in example and not v.data.endswith("_0"))
        path.assume(logic.all_of(*(logic.eq(v, example[v]) for v in inner)))
    found = Needs({}, {}, [])
    for name, v in variables.items():
        same = (n for n in found.dims if variables[n].hi == v.hi)
        twin = next((n for n in same if path.proves(logic.eq(variables[n], v))), None)
        if twin or path.proves(logic.eq(v, int(v.hi))):
            found.sizes[name] = twin or int(v.hi)
        else:
            found.sizes[name], found.dims[name] = name, (int(path.region.within(v).lo), int(v.hi))
    seen: set[Expr] = set()
    every = (text for check in trace.checks for text in _conditions(check.actual, seen))
    found.requires.extend(
        dict.fromkeys(t for t in every if set(t.split()) & set(signature.entries))
    )
    return found
