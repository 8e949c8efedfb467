"""Shows that each reused call's tensors hold what its claim takes for granted."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from theformalera.claims.functions import conditions, graph, pieces, views
from theformalera.claims.functions.formulas import Formulas
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.reuse.stored import is_filled
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Reused, Route
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.rewrite import defining, substitution
from theformalera.core.terms.values import IS_MINUS_INF, Value
from theformalera.errors import AnnotationError, Unsupported

_VIEWS = (views.reshaped, views.permuted, views.stripped)


def unmet(signature: Signature, route: Route) -> Iterator[tuple[Reused, str]]:
    """Each call for which that is not shown, and why. It relies on the calls before it."""
    given = [x for call in route.trace.calls for _, x in call.contents]
    formulas = Formulas(signature, route, given)
    for call in route.trace.calls:
        if why := _Call(signature, formulas, call).doubt():
            yield call, why


class _Call:
    def __init__(self, signature: Signature, formulas: Formulas, call: Reused) -> None:
        self.signature, self.formulas, self.contents = signature, formulas, dict(call.contents)
        claimed, picks = call.lemma.signature, call.trace.picks
        declaration = claimed.chosen(lambda key, _: picks.get(key, 0))[1]
        self.tensors, self.axioms, _ = conditions.inputs(
            claimed, declaration, call.trace, lambda term: term
        )
        self.values = {v: formulas.narrow(x) for v, x in call.values}

    def doubt(self) -> str | None:
        for name, x in self.contents.items():
            tensor = self.tensors[name]
            if tensor.role is Role.DERIVED:
                return f"{name} is not shown to be sorted by expert"
            if not (_is_claimed(x) and tensor.sort is Sort.REAL) and not self._shows(
                lambda meant, tensor=tensor: self._admits(tensor, meant)  # type: ignore[misc]
            ):
                kind = "finite" if tensor.sort is Sort.REAL else "defined and within their range"
                return f"the entries of {name} are not shown to be {kind}"
        for axiom in self.axioms:
            if not self._shows(lambda meant, axiom=axiom: self._holds(axiom, meant)):  # type: ignore[misc]
                return f"what it requires of the entries of {axiom.patterns[0].data} is not shown"
        return None

    def _shows(self, goal: Callable[[Callable[[str, Index], Value]], Term]) -> bool:
        """First with only the finiteness of what earlier calls gave, and then with its value."""
        tried = set()
        for is_deep in (False, True):
            contents = self._generalised(is_deep)

            def meant(name: str, index: Index, contents: Mapping[str, Expr] = contents) -> Value:
                return self.formulas.entry(contents[name], index)

            with suppress(Unsupported, AnnotationError):
                if (term := goal(meant)) not in tried and self.formulas.proves(term):
                    return True
                tried.add(term)
        return False

    def _generalised(self, is_deep: bool) -> dict[str, Expr]:
        """Every entry of a ragged input exists, and the result of a reused call is finite."""
        signature, free = self.signature, {}
        for x in graph.nodes(self.contents.values()):
            form = signature.layouts.get(x.stored_input or "")
            may_hold_inf = x.stored_input in signature.declaration.minus_inf
            is_input = form is not None and form.kind == "ragged" and not may_hold_inf
            is_result = is_filled(x) or (x.function is graph.claimed and not is_deep)
            if is_input or (is_result and x.dtype.is_floating_point):
                free[x] = pieces.named(x)
        known = graph.rewritten(self.contents.values(), free)
        return {name: known[x] for name, x in self.contents.items()}

    def _put(self, term: Term, meant: Callable[[str, Index], Value]) -> Term:
        """A term of the claim's, about its own variables and tensors, as one about the caller's."""
        functions: dict[str, Callable[[Index], Term]] = {}
        for name in self.contents:
            functions[name] = lambda index, name=name: meant(name, index).term  # type: ignore[misc]
            functions[name + IS_MINUS_INF] = lambda index, name=name: meant(name, index).minus_inf  # type: ignore[misc]
        return defining(functions)(substitution(self.values)(term))

    def _admits(self, tensor: Tensor, meant: Callable[[str, Index], Value]) -> Term:
        """The bounds are here because the claim's terms have been simplified by them."""
        index = tuple(fresh("element") for _ in tensor.shape)
        value, (lo, hi) = meant(tensor.name, index), tensor.bounds
        wrong = logic.any_of(value.bad, value.plus_inf) if tensor.minus_inf else value.unusable
        above = logic.le(int(lo), value.term) if lo > -math.inf else logic.TRUE
        below = logic.le(value.term, int(hi)) if hi < math.inf else logic.TRUE
        exists = self._put(tensor.has(index), meant)
        return logic.implies(exists, logic.all_of(logic.not_(wrong), above, below))

    def _holds(self, axiom: Axiom, meant: Callable[[str, Index], Value]) -> Term:
        own = {v: fresh("element") for pattern in axiom.patterns for v in pattern.args}
        return self._put(substitution(own)(axiom.body), meant)


def _is_claimed(x: Expr) -> bool:
    while x.function in _VIEWS:
        x = x.args[0]
    return x.function is graph.claimed or is_filled(x)
