"""Questions about Python code that need no knowledge of what its names stand for."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from theformalera.tools.triage.index import Function, stored
from theformalera.tools.triage.model import Arguments, last_name

_MUTATORS = ("append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault")
_EXITS = ("exit", "_exit", "abort")


def decorators(function: Function) -> set[str]:
    return {last_name(d.func if isinstance(d, ast.Call) else d) for d in function.decorator_list}


def is_kernel(function: Function) -> bool:
    return "jit" in decorators(function)


def parameters(function: Function) -> list[str]:
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]


def is_in_place(method: str) -> bool:
    return method.endswith("_") and not method.startswith("_")


def mutated(node: ast.AST) -> list[str]:
    """The names whose tensor or container is changed in place anywhere under a node."""
    found = []
    for part in ast.walk(node):
        match part:
            case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()):
                found.append(name)
            case ast.Call(ast.Attribute(ast.Name(name), method)):
                found += [name] * (method in _MUTATORS or is_in_place(method))
    return found


def assigned(node: ast.AST) -> list[str]:
    """The names that are assigned under a node, and as `.name` the attributes."""
    attributes = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return [*stored(node), *(f".{a.attr}" for a in attributes if isinstance(a.ctx, ast.Store))]


def may_give_up(handler: ast.ExceptHandler) -> bool:
    """Whether some path through a handler raises or exits."""
    return any(
        isinstance(node, ast.Raise | ast.Assert)
        or (isinstance(node, ast.Call) and last_name(node.func) in _EXITS)
        for node in ast.walk(handler)
    )


def as_try(node: ast.With | ast.AsyncWith) -> ast.Try | None:
    """A `with` that swallows exceptions, as the `try` that it stands for."""
    for call in (item.context_expr for item in node.items):
        if isinstance(call, ast.Call) and last_name(call.func) in ("suppress", "raises"):
            handler = ast.ExceptHandler(ast.Tuple(call.args), None, [])
            return ast.copy_location(ast.Try(node.body, [handler], [], []), node)
    return None


def _keywords(call: ast.Call) -> Iterator[ast.keyword]:
    for keyword in call.keywords:
        match keyword.arg, keyword.value:
            case None, ast.Call(ast.Name("dict"), []) as made:
                yield from _keywords(made)
            case None, ast.Dict(keys, values) if all(isinstance(k, ast.Constant) for k in keys):
                yield from map(ast.keyword, (getattr(k, "value", "") for k in keys), values)
            case _:
                yield keyword


def arguments_of(call: ast.Call) -> Arguments:
    positional: list[ast.expr] = []
    for argument in call.args:
        spread = argument.value if isinstance(argument, ast.Starred) else None
        positional += spread.elts if isinstance(spread, ast.Tuple | ast.List) else [argument]
    stars = [n for n, argument in enumerate(positional) if isinstance(argument, ast.Starred)]
    known, named = min(stars, default=len(positional)), list(_keywords(call))
    rest = [*positional[known:], *(keyword for keyword in named if not keyword.arg)]
    keywords = {keyword.arg: keyword.value for keyword in named if keyword.arg}
    return Arguments(tuple(positional[:known]), keywords, ", ".join(map(ast.unparse, rest)))
