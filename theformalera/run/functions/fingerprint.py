"""The fingerprint of a function claim.

It covers the program of each route, as for an annotation, and also the syntax of the Python that
ran. So it changes with any file, variable or attribute that has a say in what the function does.
"""

from __future__ import annotations

import ast
import linecache
from functools import cache
from types import CodeType
from typing import Any

from theformalera import syntax
from theformalera.claims.functions import graph, pieces
from theformalera.claims.functions.calls import Raised
from theformalera.claims.functions.formulas import Formulas
from theformalera.claims.functions.graph import Expr, Given
from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.points import Point
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Refused, Route, Skipped
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.results import Settings
from theformalera.run.checkout import portable
from theformalera.run.digests import Digester, any_index, as_written, digest
from theformalera.run.fingerprint import Fingerprint, Meaning, common_parts
from theformalera.run.functions.library import Premise
from theformalera.run.functions.survey import Survey

_Definition = ast.FunctionDef | ast.Lambda


def fingerprint_of(survey: Survey, settings: Settings) -> Fingerprint:
    claim, signature, described = survey.claim, survey.signature, survey.described()
    variants, untraced = [], None
    for route in survey.returning:
        try:
            shallow = _by_digests(signature, route) if route.trace.calls else route
            variants.append(Meaning(lower(signature, shallow).variant))
        except (AnnotationError, Unsupported, CompileError) as error:
            untraced = untraced or str(error)
    weights = [
        (w.name, w.own, w.other, w.is_parameter, w.tensor.dtype, [*w.tensor.shape])
        for w in signature.weights
    ]
    # Only some releases of Python give a comprehension code of its own.
    functions = [c for c in survey.code if c.co_name.isidentifier() or c.co_name == "<lambda>"]
    parts = {
        "kernel": [variant.kernel for variant in variants],
        "spec": [claim.target, [variant.spec for variant in variants]],
        "function": [
            sorted({digest(_syntax(code)) for code in functions}),
            [_route(survey, route) for route in survey.live],
            [variant.hosted for variant in variants],
        ],
        "claim": [as_written(claim.options), claim.extent, as_written(weights)],
        "variants": [variant.rest for variant in variants],
        "layouts": [variant.buffers for variant in variants],
        "domain": [signature.domain, described.narrowed],
        **common_parts(settings),
    }
    files = {file for variant in variants for file in variant.files}
    if premises := [of_premise(premise) for premise in survey.premises]:
        parts["calls"] = [premise.value for premise in premises]
        files = files.union(*(premise.files for premise in premises))
        untraced = next((premise.untraced for premise in premises if premise.untraced), untraced)
    return Fingerprint(
        {name: digest(part) for name, part in parts.items()},
        frozenset({*files, *(code.co_filename for code in survey.code)}),
        next((variant.untraced for variant in variants if variant.untraced), untraced),
    )


@cache
def of_premise(premise: Premise) -> Fingerprint:
    return fingerprint_of(premise.survey, premise.subject.settings)


def _by_digests(signature: Signature, route: Route) -> Route:
    """The route with each value that no launch has a part in as an input named by its digest.

    One formula for a long chain of calls would be vast, so the digest is made step by step.
    """
    roots = pieces.roots(route.trace)
    formulas, data = Formulas(signature, route, roots), Digester(lambda function, index: None)
    digests: dict[Expr, str] = {}
    stand_ins: dict[Any, Expr] = {}

    def stand_in(x: Expr, position: int) -> Expr:
        """An integer stays as it is, since an index must be seen to be in range."""
        if not x.dtype.is_floating_point:
            return x
        free = graph.expr(Given(f"operand_{len(stand_ins)}"), (), x.sizes, x.dtype)
        return stand_ins.setdefault((position, x.sizes, x.dtype), free)

    for x in (x for x in graph.nodes(roots) if not (x.is_launched or x.told)):
        if isinstance(x.function, Given):
            meaning = list(x.function)
        else:
            step = graph.changed(x, lambda o, x=x: stand_in(o, x.operands.index(o)))  # type: ignore[misc]
            tensor = formulas.tensor(step)
            meaning = data(tuple(tensor.value(any_index(tensor))))
        digests[x] = digest(
            [meaning, data(x.sizes), str(x.dtype), [digests[o] for o in x.operands]]
        )
    named = {
        x: graph.expr(Given(f"value_{text}"), (), x.sizes, x.dtype)
        for x, text in digests.items()
        if x.operands
    }
    return Route(pieces.rewritten(route.trace, named), route.condition)


def _route(survey: Survey, route: Route) -> Any:
    """What the decision reads of a route, besides its program."""
    trace, point, data = route.trace, survey.live[route], Digester(lambda function, index: None)
    ending, is_true = trace.ending, None
    # A value that only a run on plain ints reads is in no trace.
    if isinstance(point, Point) and not isinstance(ending, Refused):
        is_true = survey.lie(route) is None
    if isinstance(ending, Raised):
        told = [ending.side.value, ending.kind.__name__, ending.deliberate, portable(ending.text)]
    else:
        told = data(ending.fault if isinstance(ending, Skipped) else ending)
    return [data([route.condition, trace.assumed, trace.doubt]), told, is_true]


@cache
def _definitions(file: str, line: int) -> list[_Definition]:
    """The functions that start on a line."""
    nodes = syntax.around("".join(linecache.getlines(file)), line)
    return [n for n in nodes if isinstance(n, _Definition) and syntax.first_line(n) == line]


def _syntax(code: CodeType) -> Any:
    """With no comment or line number, and alike in each release of Python."""
    found = _definitions(code.co_filename, code.co_firstlineno)
    own = [node for node in found if getattr(node, "name", "<lambda>") == code.co_name]
    bodies = ([d.body] if isinstance(d, ast.Lambda) else d.body for d in own)
    return [_tree(body) for body in bodies] or [code.co_code.hex(), code.co_names]


def _tree(node: Any) -> Any:
    if isinstance(node, list):
        return [_tree(item) for item in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = ((name, x) for name, x in ast.iter_fields(node) if x is not None and x != [])
    return [type(node).__name__, {name: _tree(x) for name, x in fields}]
