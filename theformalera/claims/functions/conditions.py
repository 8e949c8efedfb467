"""A trace's inputs as logical tensors, with what the claim says of their entries."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from theformalera import dtypes
from theformalera.claims.annotated import entries
from theformalera.claims.functions.calls import EARLIER
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.layouts import Layouts
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Trace
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic, reals
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import Declaration


def length_of(declaration: Declaration, dims: Mapping[str, Term], sizes: Index) -> str | None:
    """The lengths that apply to a result of this shape."""
    for dim, name in declaration.lengths.items():
        batch = declaration.inputs[name].sizes({**dims, **declaration.constants})
        if sizes[:2] == (*batch, dims[dim]) and dims[dim].op == "var":
            return name
    return None


def _is_zero(entry: Term, _: Index) -> Term:
    return reals.is_zero(entry) if entry.sort is Sort.REAL else logic.eq(entry, 0)


def _at_most(size: Term, entry: Term, _: Index) -> Term:
    return logic.le(entry, size)


def of_one_call(
    signature: Signature,
    declaration: Declaration,
    own: dict[str, Tensor],
    numbers: dict[str, Any],
    variables: Mapping[str, Term],
) -> tuple[list[Axiom], Layouts]:
    """Complete the tensors in `own`, which go by the names of their arguments."""
    assumed = (a.expression for a in signature.assumptions if not a.predicate)
    every = (c for c in (*declaration.requires, *assumed) if c is not None)
    about = [c for c in every if own.keys() & set(c.names)]
    for name, tensor in own.items():
        spans = [
            entries.bounds_from(c, name, numbers)
            for c in about
            if name in c.names and tensor.sort is Sort.INT
        ]
        spans += [(1, numbers[dim].hi) for dim, held in declaration.lengths.items() if held == name]
        lo, hi = max([-math.inf, *(s[0] for s in spans)]), min([math.inf, *(s[1] for s in spans)])
        bounds = (lo, hi) if lo <= hi else tensor.bounds
        own[name] = replace(tensor, bounds=bounds, minus_inf=name in declaration.minus_inf)
    for name in own:
        if length := declaration.length_of(declaration.inputs[name].shape):
            own[name] = replace(own[name], length=own[length])
    layouts = Layouts(signature, declaration, numbers, own, variables)
    axioms = layouts.axioms + [
        entries.for_each(own[n], partial(_at_most, numbers[d]))
        for d, n in declaration.lengths.items()
    ]
    for condition in about:
        axioms += entries.condition_on(
            condition, {n: own[n] for n in condition.names if n in own}, numbers
        )
    for a in (a for a in signature.assumptions if a.subject in own):
        if a.predicate == "distinct" and own[a.subject].dtype in dtypes.FLOATS:
            raise AnnotationError(a.field, "distinct is for an integer input")
        if a.predicate == "distinct":
            axioms.append(
                entries.distinct(
                    own[a.subject], a.expression.integer(numbers) if a.expression else None
                )
            )
        elif a.predicate == "zeros":
            axioms.append(entries.for_each(own[a.subject], _is_zero))
    for routing in signature.routings:
        for name in routing.names:
            table, given = replace(own[name], role=Role.DERIVED), (own[routing.ids], numbers)
            formula = routing.formula(name, table, *given, lambda: ((), axioms))
            own[name] = replace(table, formula=formula)
    return axioms, layouts


def inputs(
    signature: Signature, declaration: Declaration, trace: Trace, narrow: Callable[[Term], Term]
) -> tuple[dict[str, Tensor], list[Axiom], list[Layouts]]:
    """The layouts are those of the call, and then of any earlier one."""
    types = {x.name: x.logical or (x.dtype, x.sizes) for x in trace.inputs}
    tensors = {
        name: Tensor(name, Role.INPUT, dtype_name(dtype), tuple(map(narrow, sizes)))
        for name, (dtype, sizes) in types.items()
    }
    layouts = []
    variables, axioms = {v.data: narrow(v) for v in trace.numbers}, list[Axiom]()
    for suffix in ("", EARLIER)[: 1 + trace.has_earlier_call]:
        numbers: dict[str, Any] = {n: var(n, *span) for n, span in signature.domain.items()}
        numbers |= {
            n: variables[n + suffix] for n in declaration.numbers if n + suffix in variables
        }
        own = {n: tensors[n + suffix] for n in declaration.inputs if n + suffix in tensors}
        numbers |= declaration.constants
        found, laid = of_one_call(signature, declaration, own, numbers, variables)
        axioms += found
        layouts.append(laid)
        tensors |= laid.tensors | {tensor.name: tensor for tensor in own.values()}
    variances = (tensors[w.name] for w in signature.weights if w.is_variance and w.name in tensors)
    axioms += [entries.for_each(x, lambda entry, _: reals.le(reals.ZERO, entry)) for x in variances]
    return tensors, [x for x in dict.fromkeys(axioms) if x.body is not logic.TRUE], layouts
