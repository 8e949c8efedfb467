"""Once one global has stopped a kernel from loading, finds every other that would."""

from __future__ import annotations

import ast
from functools import partial

from theformalera.claims.library.definitions import is_jit_definition, jit_of
from theformalera.claims.library.module import LazyModule
from theformalera.claims.library.stuck import Stuck


def _read_by(node: ast.FunctionDef) -> list[str]:
    inside = [n for statement in node.body for n in ast.walk(statement) if isinstance(n, ast.Name)]
    around = [n for d in node.decorator_list for n in ast.walk(d)]
    own = {n.arg for n in (*ast.walk(node.args), *around) if isinstance(n, ast.arg)}
    names = [n for n in (*around, *inside) if isinstance(n, ast.Name)]
    own |= {n.id for n in names if isinstance(n.ctx, ast.Store)}
    return list(dict.fromkeys(n.id for n in names if n.id not in own))


def lacking(home: LazyModule, kernel: str) -> list[Stuck]:
    """One for each name that the kernel, its decorators or its helpers read and cannot have."""
    found: dict[str, Stuck] = {}
    names = [(home, kernel)]
    for module, name in names:
        value = module.attempt(partial(module.read, name))
        nodes = (statement.node for statement in module.outline.binders(name))
        kernels = [n for n in nodes if isinstance(n, ast.FunctionDef) and is_jit_definition(n)]
        if not isinstance(value, Stuck) and (jit := jit_of(value)) is not None:
            module = module.importer.modules.get(jit.fn.__globals__["__name__"], module)
            kernels = jit.parse().body[:1]
        read = ((module, n) for definition in kernels[-1:] for n in _read_by(definition))
        names += [pair for pair in read if pair not in names]
        if isinstance(value, Stuck) and not kernels:
            found.setdefault(name, value)
    return list(found.values())
