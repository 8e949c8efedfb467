"""What the package's source must avoid to run on every supported Python."""

import ast
from pathlib import Path

import theformalera

INLINED = (ast.ListComp, ast.SetComp, ast.DictComp)


def names(tree, context):
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def shadowed(function):
    """The globals that one comprehension reads, and that another takes for its variable."""
    parts = [node for node in ast.walk(function) if isinstance(node, INLINED)]
    inner = {id(n) for part in parts for n in ast.walk(part)}
    outer = [node for node in ast.walk(function) if id(node) not in inner]
    local = {n.id for n in outer if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    local |= {n.arg for n in ast.walk(function) if isinstance(n, ast.arg)}
    tops = [p for p in parts if not any(p in ast.walk(q) for q in parts if q is not p)]
    bound = set().union(*(names(part, ast.Store) for part in tops))
    free = set().union(*(names(part, ast.Load) - names(part, ast.Store) for part in tops))
    return (bound & free) - local


def test_no_comprehension_reads_a_global_that_another_shadows():
    """Python 3.12.3 raises UnboundLocalError there."""
    example = "def f(x):\n    return [type for type in x], [type(y) for y in x]"
    assert shadowed(ast.parse(example)) == {"type"}
    found = [
        (path.name, node.name, name)
        for path in Path(theformalera.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef)
        for name in shadowed(node)
    ]
    assert not found
