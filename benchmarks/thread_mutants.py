"""Edits that drop a barrier. Triton's interpreter has no threads, so their oracle is a GPU."""

import ast

from mutants import Mutant


def mutants(source):
    """One for each `tl.debug_barrier()`, in order."""
    starts = [0]
    for line in source.encode().splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Expr))
    found = []
    for node in (call for call in calls if ast.unparse(call).endswith(".debug_barrier()")):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[node.end_lineno - 1] + node.end_col_offset
        found.append(Mutant("barrier", node.lineno, ast.unparse(node), "pass", (start, end)))
    return sorted(found, key=lambda mutant: mutant.span)
