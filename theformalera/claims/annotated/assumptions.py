"""The forms that an `assume` entry takes."""

from __future__ import annotations

import ast
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression, parse, syntax
from theformalera.phrases import brief, choices

PREDICATES = ("contiguous", "zeros", "distinct")


@dataclass(frozen=True, eq=False)
class Assumption:
    text: str
    field: str
    predicate: str | None = None
    """One of `PREDICATES`, or None for a condition."""
    subject: str = ""
    """The pointer or tensor that a predicate names."""
    expression: Expression | None = None
    """The condition, or the value that `distinct` ignores."""

    @property
    def names(self) -> tuple[str, ...]:
        subject = (self.subject,) if self.predicate else ()
        return subject + (self.expression.names if self.expression else ())

    def equated(self, even: Collection[str] = ()) -> list[tuple[str, Expression]]:
        """Each reading of it as `name == expression`, the right-hand name first.

        A name that is known to be `even` may stand halved.
        """
        tree = self.expression.tree if self.expression and not self.predicate else None
        if not (isinstance(tree, ast.Compare) and [type(op) for op in tree.ops] == [ast.Eq]):
            return []
        sides = [(tree.comparators[0], tree.left), (tree.left, tree.comparators[0])]
        found = [
            (name.id, ast.unparse(value)) for name, value in sides if isinstance(name, ast.Name)
        ]
        found += [
            (name, f"2 * ({ast.unparse(value)})")
            for name in even
            for side, value in sides
            if ast.unparse(side) == f"{name} // 2"
        ]
        return [(name, parse(text, self.field)) for name, text in found]


def read_assumption(text: Any, field: str) -> Assumption:
    if not isinstance(text, str):
        raise AnnotationError(field, f"expected a string like 'T % 16 == 0', not {brief(text)}")
    try:
        tree = syntax(text)
    except ValueError as error:
        raise AnnotationError(field, f"in {brief(text)}: {error}") from None
    if not (isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in PREDICATES:
                alone = f"{brief(ast.unparse(node))} must be an entry of its own"
                raise AnnotationError(field, f"in {brief(text)}: {alone}")
        return Assumption(text, field, expression=parse(text, field))
    predicate, keywords = tree.func.id, {keyword.arg: keyword.value for keyword in tree.keywords}
    if predicate not in PREDICATES:
        known = choices(predicate, PREDICATES, "Predicates")
        raise AnnotationError(field, f"in {brief(text)}: unknown predicate '{predicate}'. {known}")
    ignore = keywords.pop("ignore", None) if predicate == "distinct" else None
    if keywords or len(tree.args) != 1 or not isinstance(tree.args[0], ast.Name):
        usage = f"{predicate}(X)" + " or distinct(X, ignore=-1)" * (predicate == "distinct")
        raise AnnotationError(field, f"in {brief(text)}: expected {usage}, where X is a pointer")
    value = None if ignore is None else parse(ast.unparse(ignore), field)
    return Assumption(text, field, predicate, tree.args[0].id, value)
