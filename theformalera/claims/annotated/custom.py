"""Custom layouts: finding the user's function, reading it as a term, and bounding its offsets."""

from __future__ import annotations

import importlib
import inspect
import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from theformalera.claims.annotated.symbols import Symbol, unwrap, wrap
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.core.terms.rewrite import assign
from theformalera.errors import AnnotationError, Place, Unsupported
from theformalera.phrases import brief, choices

if TYPE_CHECKING:
    from theformalera.claims.annotated.instance import Instance

_MOST_CORNERS = 32


def find_function(reference: Any, field: str, scope: Mapping[str, Any]) -> Callable[..., Any]:
    """`scope` is the annotating module's globals."""
    if inspect.isfunction(reference):
        return reference
    module, _, name = reference.rpartition(":") if isinstance(reference, str) else ("", "", "")
    if not name.isidentifier() or not module:
        raise AnnotationError(field, f"expected 'module:function', not {brief(reference)}")
    if module not in ("__name__", scope.get("__name__"), Path(scope.get("__file__") or "").stem):
        try:
            scope = vars(importlib.import_module(module))
        except Exception as error:
            raise AnnotationError(field, f"cannot import {brief(module)}: {error}") from None
    function = scope.get(name)
    if not inspect.isfunction(function):
        known = choices(name, [n for n, v in scope.items() if inspect.isfunction(v)], "Functions")
        raise AnnotationError(field, f"{module} has no plain function '{name}'. {known}")
    return function


class _NoBranches:
    def decide(self, condition: Term) -> NoReturn:
        raise TypeError("it compares or branches on an index or a free dim")

    def symbol(self, term: Term) -> Symbol:
        return Symbol(term, self)

    def constant(self, term: Term) -> NoReturn:
        raise TypeError("it needs the value of an index or a free dim")


def offset_of(
    function: Callable[..., Any], index: Index, dims: Mapping[str, Any], field: str
) -> Term:
    """Run the function on terms. It is given the dims that it names."""
    oracle = _NoBranches()
    parameters = list(inspect.signature(function).parameters.values())
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = [p.name for p in parameters if p not in positional[: len(index)]]
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
    wanted = [
        n for n in dims if n in named or (takes_all and n not in [p.name for p in positional])
    ]
    try:
        keywords = {name: wrap(dims[name], oracle) for name in wanted}
        offset = unwrap(function(*(wrap(i, oracle) for i in index), **keywords))
    except Exception as error:
        raise AnnotationError(
            field,
            f"{function.__name__} must take {len(index)} indices, then dims by name, and use only "
            f"integer + - * // %: {error}",
        ) from None
    if type(offset) is int or (isinstance(offset, Term) and offset.sort is Sort.INT):
        return ints.lift(offset)
    raise AnnotationError(field, f"{function.__name__} must return an integer offset")


def _place(function: Callable[..., Any]) -> Place:
    return Place(function.__code__.co_filename, function.__code__.co_firstlineno)


def _collision(offset: Term, index: Index, shape: Index) -> Term:
    other = tuple(var(f"{i.data}'") for i in index)
    both = logic.all_of(logic.inside(index, shape), logic.inside(other, shape))
    alike = logic.eq(offset, assign(index, other)(offset))
    return logic.all_of(both, alike, logic.not_(logic.same(index, other)))


def extent(
    instance: Instance, function: Callable[..., Any], offset: Term, index: Index, shape: Index
) -> tuple[Term, Term]:
    """The least and the greatest offset. Each is shown to be a bound, and to be reached."""
    ends = [dict.fromkeys((ints.ZERO, size - 1)) for size in shape]
    corners = [
        assign(index, c)(offset) for c in itertools.islice(itertools.product(*ends), _MOST_CORNERS)
    ]
    corners.append(assign(index, [size - 1 for size in shape])(offset))
    boxed = assign(
        index, [var(i.data, 0, max(n.hi - 1, 0)) for i, n in zip(index, shape, strict=True)]
    )
    spread, inside = boxed(offset), logic.inside(index, shape)

    def holds(bound: Term) -> bool:
        return instance.proves(logic.implies(inside, bound))

    def by_steps(corner: Index, sign: int) -> bool:
        """Whether moving one index after another to the corner only ever moves one way."""
        path = [assign(index[:n], corner[:n])(offset) for n in range(len(index) + 1)]
        return all(holds(logic.le(0, sign * (b - a))) for a, b in itertools.pairwise(path))

    start, end = tuple(ints.ZERO for _ in shape), tuple(size - 1 for size in shape)
    if by_steps(start, -1) and by_steps(end, 1):
        return assign(index, start)(offset), assign(index, end)(offset)
    least = (c for c in corners if spread.lo >= c.hi or holds(logic.le(c, offset)))
    most = (c for c in reversed(corners) if spread.hi <= c.lo or holds(logic.le(offset, c)))
    first, last = next(least, None), next(most, None)
    if first is not None and last is not None:
        return first, last
    # As many distinct offsets as there are places for them must fill those places.
    count = ints.product(shape)
    if holds(logic.below(offset, count)) and instance.proves(
        logic.not_(_collision(offset, index, shape))
    ):
        return ints.ZERO, count - 1
    construct = f"a custom layout whose first and last offsets are not found ({function.__name__})"
    raise Unsupported(construct, _place(function))


def require_injective(
    instance: Instance,
    function: Callable[..., Any],
    offset: Term,
    index: Index,
    shape: Index,
    field: str,
) -> None:
    collision = _collision(offset, index, shape)
    if instance.proves(logic.not_(collision)):
        return
    from theformalera.core.solver.models import Model, solve

    watched = (*index, *(var(f"{i.data}'") for i in index))
    model = solve([*instance.path.facts, collision], minimise=watched)
    if not isinstance(model, Model):
        construct = f"an output layout that is not shown to be injective ({function.__name__})"
        raise Unsupported(construct, _place(function))
    values = [model.of(term) for term in watched]
    raise AnnotationError(
        field,
        f"an output's layout must be injective, and {function.__name__} gives "
        f"{values[: len(index)]} and {values[len(index) :]} one offset",
    )
