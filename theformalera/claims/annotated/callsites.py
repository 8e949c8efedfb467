"""The constants that launches in a kernel's own module pass to its constexprs and options."""

from __future__ import annotations

import ast
import linecache
import re
from collections.abc import Iterator, Mapping
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from theformalera import syntax
from theformalera.claims.annotated.kernels import Kernel, layers
from theformalera.core.program.steps import OPTIONS

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LAUNCH = re.compile(r"\](?:[\s)\\]|#.*\n)*\(")
_UNKNOWN = object()


class CallSite(NamedTuple):
    constexprs: dict[str, Any]
    """Those that it gives a literal or a module constant. One that it omits has its default."""
    options: dict[str, Any]
    """As `Launch.options`."""


@cache
def launches(kernel: Kernel) -> list[CallSite]:
    scope = kernel.jit.fn.__globals__
    source = "".join(linecache.getlines(kernel.jit.fn.__code__.co_filename))
    found = []
    for name, call, local in _calls(source):
        wraps = name in scope and any(layer is kernel.jit for layer in layers(scope[name]))
        if name in local or not (wraps or name == kernel.name):
            continue
        passed: dict[str | None, ast.expr] = {k.arg: k.value for k in call.keywords}
        for parameter, argument in zip(kernel.parameters, call.args, strict=False):
            if isinstance(argument, ast.Starred):
                passed[None] = argument
                break
            passed[parameter] = argument
        values = {} if None in passed else dict(kernel.defaults)
        values |= {n: _constant(node, scope, local) for n, node in passed.items() if n}
        known = {n: v for n, v in values.items() if v is not _UNKNOWN and n in kernel.constexprs}
        options: dict[str, Any] = {} if None in passed else dict.fromkeys(OPTIONS)
        for keyword in (k for k in call.keywords if k.arg in OPTIONS):
            options[str(keyword.arg)] = _option(keyword.value, scope, local)
        found.append(CallSite(known, {n: v for n, v in options.items() if v is not _UNKNOWN}))
    return found


def _option(node: ast.expr, scope: Mapping[str, Any], local: frozenset[str]) -> Any:
    if isinstance(node, ast.IfExp):
        sides = [_option(side, scope, local) for side in (node.body, node.orelse)]
        values = [x for side in sides for x in (side if isinstance(side, tuple) else [side])]
        return _UNKNOWN if _UNKNOWN in values else tuple(sorted(set(values)))
    value = _constant(node, scope, local)
    return value if type(value) is int and value > 0 else _UNKNOWN


@cache
def _calls(source: str) -> list[tuple[str, ast.Call, frozenset[str]]]:
    try:
        lines = {source.count("\n", 0, found.start()) + 1 for found in _LAUNCH.finditer(source)}
        return list(_walk(syntax.parse(source), frozenset(), lines)) if lines else []
    except (SyntaxError, ValueError):
        return []


def _walk(
    node: ast.AST, local: frozenset[str], lines: set[int]
) -> Iterator[tuple[str, ast.Call, frozenset[str]]]:
    """Each `name[grid](...)` or `wrapper(name)[grid](...)`, with the names that are local there.

    Only code that touches one of these lines can hold one.
    """
    if isinstance(node, ast.stmt | ast.expr):
        start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        if lines.isdisjoint(range(start, (node.end_lineno or start) + 1)):
            return
    if isinstance(node, (*_SCOPES, *_COMPREHENSIONS, ast.For)):
        inside = list(ast.walk(node))
        local |= {n.arg for n in inside if isinstance(n, ast.arg)}
        local |= {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript):
        launched = node.func.value
        if isinstance(launched, ast.Call) and launched.args:
            launched = launched.args[0]
        if isinstance(launched, ast.Name):
            yield launched.id, node, local
    for child in ast.iter_child_nodes(node):
        yield from _walk(child, local, lines)


def _constant(node: ast.expr, scope: Mapping[str, Any], local: frozenset[str]) -> Any:
    if isinstance(node, ast.Name):
        return _UNKNOWN if node.id in local else scope.get(node.id, _UNKNOWN)
    if isinstance(node, ast.Attribute):
        owner = _constant(node.value, scope, local)
        return vars(owner).get(node.attr, _UNKNOWN) if isinstance(owner, ModuleType) else _UNKNOWN
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return _UNKNOWN
