"""Tells, without compiling again, when the way that Triton types some arguments cannot matter.

An argument is absorbed if each use is `+`, `-`, `*` or a comparison whose other side is a run-time
value, and gives the result its type. Then all that follows is compiled as it was. Side conditions:

- In the source, each mention is an operand of one of those, so Python code never sees its type.
- In the IR, each mention has its operation, so no user's class has taken the operator over.
- The other side is no constant, and none of the arguments in question: Python would fold the two.
- Nor is it narrower than 32 bits: a constexpr would take its type, where an i32 widens it.
- To absorb an i64, the operation is 64 bits wide already, an offset, or a signed comparison.
"""

from __future__ import annotations

import ast
from collections import Counter
from functools import cache

from theformalera import syntax
from theformalera.frontend.compiler import compile_launch, definition
from theformalera.frontend.ir import Op, Region
from theformalera.launch.model import Launch

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_BINARY = {"arith.addi", "arith.subi", "arith.muli", "arith.cmpi", "tt.addptr"}
_COPIES = {"tt.splat", "arith.extsi"}
_ADJUSTMENTS = {*_COPIES, "tt.broadcast", "tt.expand_dims", "arith.extui", "arith.bitcast"}
_SIGNED_ORDERS = range(2, 6)
_WEAK = ""
"""The source of a value that is a constant or narrow. It is no parameter's name."""


def absorbs(launch: Launch, names: frozenset[str], as_i64: bool) -> bool:
    """Whether these i32 arguments are all absorbed: as i64s, or else as the constexpr 1."""
    every = _mentions(launch.kernel.src, definition(launch.kernel).line)
    mentions = [(name, line) for name, line in every if name in names]
    if any(line is None for _, line in mentions):
        return False
    module = compile_launch(launch)
    entry = module.functions[module.entry]
    given = zip(entry[0].arguments, module.parameters, strict=True)
    uses = _Uses({value: name for value, name in given if name in names}, as_i64)
    return uses.absorbed(entry) and Counter(mentions) <= uses.seen


@cache
def _mentions(source: str, first_line: int) -> list[tuple[str, int | None]]:
    """Each mention of a name, with the line of the operator that it is an operand of."""
    lines: dict[ast.AST, int] = {}
    found, before = [], first_line - 1
    for node in ast.walk(syntax.parse(source)):
        if isinstance(node, ast.Name):
            found.append((node.id, lines.get(node)))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, _ARITHMETIC):
            lines[node.left] = lines[node.right] = before + node.lineno
        elif isinstance(node, ast.AugAssign) and isinstance(node.op, _ARITHMETIC):
            lines[node.value] = before + node.lineno
        elif isinstance(node, ast.Compare) and all(isinstance(o, _COMPARISONS) for o in node.ops):
            lines[node.left] = lines[node.comparators[0]] = before + node.lineno
    return found


class _Uses:
    def __init__(self, sources: dict[str, str], as_i64: bool) -> None:
        self.sources, self.as_i64 = sources, as_i64
        """For a value of the IR, the argument that it is a copy of, or `_WEAK`."""
        self.seen: Counter[tuple[str, int | None]] = Counter()

    def absorbed(self, region: Region) -> bool:
        """Sibling regions reuse names, so each has the sources of its own."""
        outer, self.sources = self.sources, dict(self.sources)
        every = all(self._step(op) for block in region for op in block.ops)
        self.sources = outer
        return every

    def _step(self, op: Op) -> bool:
        sources = [self.sources[value] for value in op.operands if value in self.sources]
        if any(sources) and op.name in _COPIES:
            self.sources[op.results[0]] = sources[0]
        elif any(sources):
            if op.name not in _BINARY or len(sources) > 1 or not self._sets_type(op):
                return False
            self.seen[sources[0], op.place.line if op.place else None] += 1
        elif op.name == "arith.constant" or (
            op.name in _ADJUSTMENTS and (sources or _is_narrow(op))
        ):
            self.sources[op.results[0]] = _WEAK
        return all(map(self.absorbed, op.regions))

    def _sets_type(self, op: Op) -> bool:
        if not self.as_i64 or op.name == "tt.addptr" or op.operand_types[0].element == "i64":
            return True
        return op.name == "arith.cmpi" and op.attributes["predicate"] in _SIGNED_ORDERS


def _is_narrow(op: Op) -> bool:
    return not op.operand_types[0].pointer and op.operand_types[0].bytes < 4
