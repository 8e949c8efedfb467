"""Parses each of the last few sources once. The trees are shared, so nothing may change them."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from types import CodeType


@lru_cache(maxsize=64)
def parse(source: str) -> ast.Module:
    return ast.parse(source)


@lru_cache(maxsize=64)
def nodes(tree: ast.AST) -> tuple[ast.AST, ...]:
    """What `ast.walk` yields."""
    return tuple(ast.walk(tree))


def around(source: str, line: int) -> Iterator[ast.AST]:
    """Every node of the top-level statements that touch a line, with no look at the others."""
    body = parse(source).body
    later = range(bisect_left(body, line, key=lambda own: own.end_lineno or 0), len(body))
    for n in takewhile(lambda n: first_line(body[n]) <= line, later):
        yield from ast.walk(body[n])


def first_line(node: ast.stmt | ast.expr) -> int:
    """That of its first decorator, if it has one."""
    return [*getattr(node, "decorator_list", ()), node][0].lineno


def statements(node: ast.AST) -> Iterator[ast.AST]:
    """The statements under a node, at any depth. Expressions are not looked into."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that code names, in its inner functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        yield from names_in(constant) if isinstance(constant, CodeType) else ()
