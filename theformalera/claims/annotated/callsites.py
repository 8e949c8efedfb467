"""The constants that launches in a kernel's own module pass to its constexprs and options."""

from __future__ import annotations

import ast
import linecache
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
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
_Locals = Mapping[str, tuple[ast.expr, ...]]
"""The names that are local, each with all that is assigned to it if that is known."""


class CallSite(NamedTuple):
    constexprs: dict[str, Any]
    """Those that it gives a literal or a module constant. One that it omits has its default."""
    options: dict[str, Any]
    """As `Launch.options`."""


@cache
def launches(kernel: Kernel) -> list[CallSite]:
    scope = kernel.jit.fn.__globals__
    source = "".join(linecache.getlines(kernel.jit.fn.__code__.co_filename))
    found, sites = [], sites_in(source)
    names = [
        name
        for name in sites
        if name == kernel.name or any(layer is kernel.jit for layer in layers(scope.get(name)))
    ]
    for _, call, local in sorted(site for name in names for site in sites[name]):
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


def _option(node: ast.expr, scope: Mapping[str, Any], local: _Locals) -> Any:
    """Its value, or a tuple of those that conditionals and a local's assignments choose from."""
    if isinstance(node, ast.IfExp):
        sides = [_option(side, scope, local) for side in (node.body, node.orelse)]
    elif isinstance(node, ast.Name) and (assigned := local.get(node.id)):
        sides = [_option(side, scope, {**local, node.id: ()}) for side in assigned]
    else:
        value = _constant(node, scope, local)
        return value if type(value) is int and value > 0 else _UNKNOWN
    values = {x for side in sides for x in (side if isinstance(side, tuple) else [side])}
    if _UNKNOWN in values:
        return _UNKNOWN
    return tuple(sorted(values)) if len(values) > 1 else values.pop()


def _assignments(scope: ast.AST, outer: _Locals) -> _Locals:
    """Add the names that are bound within a function, a comprehension or a loop."""
    inside = list(ast.walk(scope))
    plain = {n.targets[0]: n.value for n in inside if isinstance(n, ast.Assign)}
    found: dict[str, list[ast.expr | None]] = defaultdict(list)
    for node in inside:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found[node.id].append(plain.get(node) if isinstance(scope, _SCOPES) else None)
        elif isinstance(node, ast.arg):
            found[node.arg].append(None)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            for name in node.names:
                found[name].append(None)
    own = {n: () if None in values else tuple(filter(None, values)) for n, values in found.items()}
    return {**own, **outer}  # an outer scope has seen every assignment that is inside it


@cache
def sites_in(source: str) -> Mapping[str, list[tuple[int, ast.Call, _Locals]]]:
    """A module's launches by the global name that each launches, with their order in the file."""
    sites, breaks = defaultdict(list), [found.start() for found in re.finditer("\n", source)]
    lines = {bisect(breaks, found.start()) + 1 for found in _LAUNCH.finditer(source)}
    with suppress(SyntaxError, ValueError):
        calls = _walk(syntax.parse(source), {}, lines) if lines else ()
        for position, (name, call, local) in enumerate(calls):
            if name not in local:
                sites[name].append((position, call, local))
    return sites


def _walk(
    node: ast.AST, local: _Locals, lines: set[int]
) -> Iterator[tuple[str, ast.Call, _Locals]]:
    """Each `name[grid](...)` or `wrapper(name)[grid](...)`, with the names that are local there.

    Only code that touches one of these lines can hold one.
    """
    if isinstance(node, ast.stmt | ast.expr):
        start = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        if lines.isdisjoint(range(start, (node.end_lineno or start) + 1)):
            return
    if isinstance(node, (*_SCOPES, *_COMPREHENSIONS, ast.For)):
        local = _assignments(node, local)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript):
        launched = node.func.value
        if isinstance(launched, ast.Call) and launched.args:
            launched = launched.args[0]
        if isinstance(launched, ast.Name):
            yield launched.id, node, local
    for child in ast.iter_child_nodes(node):
        yield from _walk(child, local, lines)


def _constant(node: ast.expr, scope: Mapping[str, Any], local: _Locals) -> Any:
    if isinstance(node, ast.Name):
        return _UNKNOWN if node.id in local else scope.get(node.id, _UNKNOWN)
    if isinstance(node, ast.Attribute):
        owner = _constant(node.value, scope, local)
        return vars(owner).get(node.attr, _UNKNOWN) if isinstance(owner, ModuleType) else _UNKNOWN
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return _UNKNOWN
