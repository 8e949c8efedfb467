"""What is known at one point of a function, and how paths that meet again are joined."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from theformalera.tools.triage.model import Condition, Fact, GuardCall
from theformalera.tools.triage.symbols import Symbols

_MOST_NODES = 400
_OPPOSITES: dict[type, type] = {ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Eq: ast.NotEq}
_OPPOSITES |= {ast.In: ast.NotIn, ast.Is: ast.IsNot}
_OPPOSITES |= {after: before for before, after in _OPPOSITES.items()}


@dataclass
class State:
    names: dict[str, ast.expr] = field(default_factory=dict)
    facts: tuple[Fact, ...] = ()
    guards: tuple[GuardCall, ...] = ()
    conditions: tuple[Condition, ...] = ()

    def given(self, *facts: Fact) -> State:
        return replace(self, names=dict(self.names), facts=(*self.facts, *facts))


def negation(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [op], right):
            return ast.Compare(left, [_OPPOSITES[type(op)]()], right)
    return ast.UnaryOp(ast.Not(), test)


def is_small(node: ast.AST) -> bool:
    """Closing a long function would otherwise double an expression at each step."""
    return next(itertools.islice(ast.walk(node), _MOST_NODES, None), None) is None


def _every(tests: Sequence[ast.expr]) -> ast.expr:
    if len(tests) > 1:
        return ast.BoolOp(ast.And(), list(tests))
    return tests[0] if tests else ast.Constant(True)


def join(start: State, ends: Sequence[State], symbols: Symbols) -> State | None:
    """Join the paths from `start`. The facts that each one added tell it from the others."""
    if len(ends) < 2:
        return ends[0] if ends else None
    added = [end.facts[len(start.facts) :] for end in ends]
    taken = [_every([fact.test for fact in facts]) for facts in added]
    joined = replace(start, names={})
    for name in dict.fromkeys(name for end in ends for name in end.names):
        choices = [
            (end.names[name], t) for end, t in zip(ends, taken, strict=True) if name in end.names
        ]
        value = choices[-1][0]
        for other, test in reversed(choices[:-1]):
            value = value if other is value else ast.IfExp(test, other, value)
        # An attribute's entry only tells one of its values from the next.
        keeps = isinstance(value, ast.Name) if name[0] == "." else is_small(value)
        joined.names[name] = value if keeps else symbols.fresh(name)
    news = [fact for facts in added for fact in facts]
    either = ast.BoolOp(ast.Or(), taken)
    if news and is_small(either):
        cited = next((fact for fact in news if fact.raises), news[0])
        joined.facts += (replace(cited, test=either),)
    for end, test in zip(ends, taken, strict=True):
        own = end.guards[len(start.guards) :]
        joined.guards += tuple(replace(guard, when=(*guard.when, test)) for guard in own)
    joined.conditions = tuple(dict.fromkeys(c for end in ends for c in end.conditions))
    return joined
