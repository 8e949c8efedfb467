"""The IRs that cover every way in which Triton may type a launch's integer arguments."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from theformalera.errors import CompileError, Unsupported
from theformalera.frontend.compiler import (
    compile_launch,
    integer_arguments,
    may_specialise,
    may_widen,
)
from theformalera.frontend.ir import Module, walk
from theformalera.launch.model import Launch
from theformalera.prover.absorption import absorbs
from theformalera.prover.execute.tiles import fits
from theformalera.results import Caution
from theformalera.solver.context import Context
from theformalera.terms.core import Term
from theformalera.terms.logic import TRUE, all_of, eq, ne, not_

_MOST_APART = 4
_PROMOTIONS = {"arith.extsi", "arith.bitcast", "arith.constant", "tt.splat", "tt.broadcast"}
_CONVERSIONS = {
    *_PROMOTIONS,
    "arith.truncf",
    "arith.extf",
    "arith.sitofp",
    "ub.poison",
    "tt.call",
    "tt.return",
    "cf.br",
}


@dataclass(frozen=True)
class Typing:
    """An IR, and the argument values that it stands for."""

    wide: frozenset[str] = frozenset()
    ones: frozenset[str] = frozenset()
    either: frozenset[str] = frozenset()
    """Arguments that the IR has as i32, and that may be i64 with no other change to it."""
    condition: Term = TRUE

    def compile(self, launch: Launch) -> Module:
        return compile_launch(launch, self.wide, self.ones)


def _outline(module: Module) -> set[object]:
    ops = [op for body in module.functions.values() for op in walk(body)]
    casts = Counter(op.place for op in ops if op.name == "arith.trunci")
    return {*casts.items(), *((op.name, op.place) for op in ops if op.name not in _PROMOTIONS)}


def only_promotes(launch: Launch, names: frozenset[str]) -> bool:
    """Whether making these arguments i64 adds nothing but promotions: no cast, branch or error."""
    plain = compile_launch(launch)
    if not names or absorbs(launch, names, as_i64=True):
        return True
    try:
        return _outline(compile_launch(launch, names)) == _outline(plain)
    except CompileError:
        return False


def _subsets(names: Iterable[str], what: str) -> Iterator[frozenset[str]]:
    names = sorted(names)
    if len(names) > _MOST_APART:
        raise Unsupported(f"a kernel that changes when any of {', '.join(names)} is {what}")
    for size in range(len(names) + 1):
        yield from map(frozenset, itertools.combinations(names, size))


def widths(context: Context, launch: Launch) -> list[Typing]:
    arguments = integer_arguments(launch)
    bounded = frozenset().union(*(fact.free for fact in context.facts))

    def is_narrow(value: Term) -> bool:
        return (value.op != "var" or value in bounded) and context.proves(fits(value, 32))

    names = frozenset(n for n in sorted(may_widen(launch)) if not is_narrow(arguments[n]))
    if only_promotes(launch, names):
        return [Typing(either=names)]
    typings = []
    for wide in _subsets(names, "an i64"):
        sizes = (
            not_(fits(arguments[n], 32)) if n in wide else fits(arguments[n], 32)
            for n in sorted(names)
        )
        typings.append(Typing(wide=wide, condition=all_of(*sizes)))
    return [typing for typing in typings if not context.proves(not_(typing.condition), hard=True)]


def specialised(
    context: Context, launch: Launch, typing: Typing, sensitive: set[str]
) -> Iterator[Typing]:
    """The forms in which some of these arguments are the constexpr 1, where they compile."""
    arguments = integer_arguments(launch)
    names = sorted((sensitive & may_specialise(launch)) - typing.wide)
    usable = [n for n in names if not isinstance(_at_one(launch, frozenset({n})), CompileError)]
    for ones in _subsets(usable, "1"):
        condition = all_of(typing.condition, *(eq(arguments[n], 1) for n in sorted(ones)))
        if ones and not context.proves(not_(condition)):
            special = Typing(typing.wide, ones, typing.either - ones, condition)
            try:
                special.compile(launch)
            except CompileError:
                continue
            yield special


def _at_one(launch: Launch, names: frozenset[str]) -> Module | CompileError:
    try:
        return compile_launch(launch, ones=names)
    except CompileError as rejection:
        return rejection


def _work(module: Module, foldable: bool) -> set[tuple[object, ...]]:
    """What a kernel computes, where, and in which types. Python may fold arithmetic on scalars."""
    found: set[tuple[object, ...]] = set()
    for op in (op for body in module.functions.values() for op in walk(body)):
        elements = tuple(kind.element for kind in op.result_types)
        scalar = op.name.startswith("arith.") and not op.result_types[0].shape
        # On booleans, Python's arithmetic is not Triton's.
        alike = elements != ("i1",) or op.name not in ("arith.addi", "arith.subi", "arith.muli")
        if op.name not in _CONVERSIONS and (foldable or not (scalar and alike)):
            found.add((op.name, op.place, elements))
    return found


def _changes(plain: Module, special: Module | CompileError) -> bool:
    if isinstance(special, CompileError):
        return True
    return not (
        _work(special, True) <= _work(plain, True) and _work(plain, False) <= _work(special, True)
    )


def changed_by_one(launch: Launch) -> set[str]:
    """The arguments whose being the constexpr 1 does more than fold scalar arithmetic."""
    names, plain = may_specialise(launch), compile_launch(launch)
    if not names or absorbs(launch, names, as_i64=False):
        return set()
    if not _changes(plain, _at_one(launch, names)):
        return set()
    return {n for n in sorted(names) if _changes(plain, _at_one(launch, frozenset({n})))} or set(
        names
    )


def fails_at_one(context: Context, launch: Launch, names: set[str]) -> Iterator[Caution]:
    """Warn of arguments whose being 1, and so a constexpr, stops the kernel from compiling."""
    for name in sorted(names):
        found = _at_one(launch, frozenset({name}))
        if isinstance(found, CompileError) and not context.proves(
            ne(integer_arguments(launch)[name], 1)
        ):
            text = f"when {name} is 1 Triton makes it a constexpr, and the kernel does not compile"
            fix = f'use tl.cast, or do_not_specialize=["{name}"]'
            yield Caution(
                "specialised-argument", f"{text}: {fix}", found.place.line if found.place else None
            )
