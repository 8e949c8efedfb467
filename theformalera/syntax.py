"""Parses each of the last few sources once. The trees are shared, so nothing may change them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache


@lru_cache(maxsize=16)
def parse(source: str) -> ast.Module:
    return ast.parse(source)


@lru_cache(maxsize=64)
def nodes(tree: ast.AST) -> tuple[ast.AST, ...]:
    """What `ast.walk` yields."""
    return tuple(ast.walk(tree))


def statements(node: ast.AST) -> Iterator[ast.AST]:
    """The statements under a node, at any depth. Expressions are not looked into."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements(child)
