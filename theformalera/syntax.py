"""Parses each of the last few sources once. The trees are shared, so nothing may change them."""

from __future__ import annotations

import ast
from functools import lru_cache


@lru_cache(maxsize=16)
def parse(source: str) -> ast.Module:
    return ast.parse(source)
