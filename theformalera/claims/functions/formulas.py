"""The formula of any value that no launch has a part in, and what follows about it on a route."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from theformalera.claims.functions import graph
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.lowering import Lowering, lower
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Check, Route
from theformalera.claims.variant import trace
from theformalera.core.program.tensors import Tensor
from theformalera.core.solver.context import Context, Meter
from theformalera.core.terms import logic
from theformalera.core.terms.core import Index, Term, fresh
from theformalera.core.terms.values import Value
from theformalera.errors import AnnotationError, Unsupported


class Formulas:
    """As the function sees its inputs: an entry that does not exist is garbage."""

    def __init__(self, signature: Signature, route: Route, roots: Iterable[Expr]) -> None:
        """Each value that is asked for may use the variables of the `roots`."""
        checks = tuple(Check("", "", x, None) for x in roots)
        blank = replace(route.trace, launches=(), checks=checks, items=())
        self._lowering = Lowering(signature, Route(blank, route.condition))
        self._tensors: dict[Expr, Tensor] = {}
        self.narrow = self._lowering.narrow
        self._context = self.context()

    def context(self, meter: Meter | None = None) -> Context:
        return Context(self._lowering.facts, self._lowering.axioms, meter)

    def proves(self, goal: Term) -> bool:
        return self._context.proves(goal, hard=True)

    def tensor(self, x: Expr) -> Tensor:
        """Making it, or reading an entry, may raise Unsupported or AnnotationError."""
        if x not in self._tensors:
            self._tensors[x] = self._lowering.derived("value", x)
        return self._tensors[x]

    def entry(self, x: Expr, index: Index) -> Value:
        return self.tensor(x).value(index)


def is_finite(signature: Signature, route: Route, x: Expr) -> bool:
    """Whether a value of the reference's is, in every entry that a claim would check."""
    check = Check("result", "", graph.zeros(x.sizes, x.dtype), x)
    with suppress(Unsupported, AnnotationError):
        alone = replace(route.trace, launches=(), checks=(check,))
        variant = lower(signature, Route(alone, route.condition)).variant
        ((name, formula),) = trace(variant).outputs.items()
        index = tuple(fresh("element") for _ in x.sizes)
        context = Context(variant.facts, variant.axioms).assume(variant.tensors[name].has(index))
        return context.proves(logic.not_(formula(index).unusable), hard=True)
    return False
