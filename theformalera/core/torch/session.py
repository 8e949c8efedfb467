"""The state of one trace: what is known of the dims, and what the spec has used so far."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

import torch

from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic
from theformalera.core.terms.core import Index, Sort, Term, app, subterms
from theformalera.errors import AnnotationError, Place, Unsupported
from theformalera.spec import Node

if TYPE_CHECKING:
    from theformalera.core.solver.context import Context

_HERE = Path(__file__).parent
_PACKAGE = _HERE.parents[1]
_INTERNAL = tuple(
    map(str, (_HERE, _PACKAGE / "nodes", _PACKAGE / "catalog" / "calls.py", *torch.__path__))
)


@dataclass(eq=False)
class Session:
    field_name: str
    """What an AnnotationError is about."""
    definition: Place | None = None
    """Where the traced function starts."""
    facts: Iterable[Term] = ()
    axioms: Iterable[Axiom] = ()
    numbers: set[float] = field(default_factory=set)
    called: list[Node] = field(default_factory=list)
    depth: int = 0
    """How many steps of `tfe.scan` are running."""
    failure: Exception | None = None
    """The first problem, kept so that a spec which catches it cannot go on as if all were well."""
    sorts: bool = False
    """Whether a formula may mention `FREE_TIES`."""
    is_host: bool = False
    """The code is what runs, so it may not count on any one order of ties."""
    scans: bool = False
    """Whether a formula may have a fold."""
    splits: bool = False
    """Whether the caller can take each case of a shape rule by itself."""

    @cached_property
    def context(self) -> Context:
        from theformalera.core.solver.context import Context

        return Context(self.facts, self.axioms)


class Undecided(BaseException):
    """A shape depends on a condition that holds for only some of the sizes."""

    def __init__(self, condition: Term) -> None:
        self.condition, self.negation = condition, logic.not_(condition)


FREE_TIES = app("%free ties", (), Sort.BOOL)
"""Whether a position among equal entries counts as undefined. Each trace settles it."""

CURRENT: ContextVar[Session] = ContextVar("session")


def is_internal(file: str) -> bool:
    return any(file == path or file.startswith(path + "/") for path in _INTERNAL)


def place() -> Place | None:
    """The line of the spec that is running, or its first once it has returned."""
    frame: FrameType | None = sys._getframe()
    start = str(_HERE / "trace.py")
    while frame and is_internal(file := frame.f_code.co_filename) and file != start:
        frame = frame.f_back
    if frame is None or frame.f_code.co_filename == start:
        return current.definition if (current := CURRENT.get(None)) else None
    return Place(frame.f_code.co_filename, frame.f_lineno)


def _noted(error: Exception) -> Exception:
    if (session := CURRENT.get(None)) and session.failure is None:
        session.failure = error
    return error


def unsupported(construct: str) -> Exception:
    return _noted(Unsupported(construct, place()))


def invalid(message: str) -> Exception:
    """An error that torch would raise too."""
    return _noted(AnnotationError(CURRENT.get().field_name, f"{message} ({place()})"))


def proves(goal: Term, given: Term = logic.TRUE) -> bool:
    if goal is logic.TRUE:
        return True
    return "real" not in goal.names and CURRENT.get().context.assume(given).proves(goal)


def decide(condition: Term) -> bool | None:
    """Its truth for every shape and input, or None if that varies or cannot be shown."""
    return condition.data if condition.op == "const" else CURRENT.get().context.decide(condition)


def simplify(size: Term) -> Term:
    """Resolve the cases in a size that the facts decide."""
    cases = any(term.op in ("min", "max", "ite") for term in subterms(size))
    return CURRENT.get().context.simplify(size) if cases else size


def same(a: Term, b: Term) -> bool:
    return a is b or decide(logic.eq(a, b)) is True


def settle(*conditions: Term) -> None:
    """Hand back the first of these that varies, to a caller that can split on it."""
    for condition in conditions if CURRENT.get().splits else ():
        if not condition.names and decide(condition) is None:
            raise Undecided(condition)


def require(condition: Term, message: str) -> None:
    """Insist on a condition that torch checks, for every shape."""
    settle(condition)
    verdict = decide(condition)
    if verdict is None:
        from theformalera.core.solver.models import Model, solve

        session = CURRENT.get()
        dims = sorted((v for v in condition.free if v.sort is Sort.INT), key=lambda v: v.data)
        model = solve((*session.facts, logic.not_(condition)), session.axioms, minimise=dims)
        if not isinstance(model, Model):
            raise _noted(Unsupported(f"a shape rule left undecided ({message})", place()))
        message += " when " + ", ".join(f"{dim.data} = {model.of(dim)}" for dim in dims)
    if not verdict:
        raise invalid(message)


def shown(sizes: Index) -> str:
    return f"[{', '.join(map(repr, sizes))}]"


def require_shape(sizes: Index, wanted: Index, what: str) -> None:
    if sizes != wanted:
        alike = logic.same(sizes, wanted) if len(sizes) == len(wanted) else logic.FALSE
        require(alike, f"{what} has shape {shown(sizes)}, not {shown(wanted)}")
