"""The IRs that cover every way in which Triton may type a launch's integer arguments.

Triton makes an integer an i32, an i64 or the constexpr 1, by its value. One IR stands for another
only if their dataflows are equal. Each other form is proved by itself.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from theformalera.core.execute import padding
from theformalera.core.outcome import Inferred
from theformalera.core.program.steps import Launch
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import TRUE, all_of, eq, ne, not_
from theformalera.core.tiles import fits
from theformalera.core.triton.compiler import (
    compile_launch,
    definition,
    free_constexprs,
    integer_arguments,
    may_specialise,
    may_widen,
    too_many_values,
)
from theformalera.core.triton.dataflow import dataflow
from theformalera.core.triton.ir import Module
from theformalera.errors import CompileError, Unsupported
from theformalera.results import Caution

_MOST_APART = 4
_Names = frozenset[str]


@dataclass(frozen=True)
class Typing:
    """An IR, and the argument values that it stands for."""

    wide: _Names = frozenset()
    ones: _Names = frozenset()
    either: _Names = frozenset()
    """Arguments that the IR has as i32, and that may be i64 with no other change to it."""
    condition: Term = TRUE

    def compile(self, launch: Launch) -> Module:
        return compile_launch(launch, self.wide, self.ones)


def _subsets(launch: Launch, names: Iterable[str], what: str) -> Iterator[_Names]:
    names = sorted(names)
    if len(names) > _MOST_APART:
        construct = f"a kernel that changes when any of {', '.join(names)} is {what}"
        raise Unsupported(construct, definition(launch.kernel))
    for size in range(len(names) + 1):
        yield from map(frozenset, itertools.combinations(names, size))


def _trials(names: _Names, thorough: bool) -> list[_Names]:
    """The sets to compile. All at once shows any change, unless the types can be told apart."""
    sizes = range(1, len(names)) if len(names) <= _MOST_APART else (1, len(names) - 1)
    parts = (c for n in sizes if thorough for c in itertools.combinations(sorted(names), n))
    return [names, *map(frozenset, parts)] if names else []


def only_promotes(launch: Launch, names: _Names) -> bool:
    """Whether making any of these arguments i64 adds nothing but promotions.

    Side condition for one compile to show it: no Python reads a type, and each branch and loop
    joins values that are widened together.
    """
    module = compile_launch(launch)
    plain = dataflow(module)
    try:
        return all(
            dataflow(compile_launch(launch, wide)).effects == plain.effects
            for wide in _trials(names, module.reads_types or plain.uneven)
        )
    except CompileError:
        return False


def stride_bounds(context: Context, launch: Launch) -> list[Inferred]:
    """Where an i64 would change the IR: bounds that keep the strides i32, as unpadded ones are."""
    plain = only_promotes(launch, may_widen(launch))
    return [] if plain else padding.narrow_strides(context, launch.buffers)


def widths(context: Context, launch: Launch) -> list[Typing]:
    """Forms that cover every mixture of i32 and i64 arguments."""
    if not constexprs_are_plain(launch):
        raise too_many_values(launch)
    arguments = integer_arguments(launch)
    bounded = frozenset().union(*(fact.free for fact in context.facts))

    def is_narrow(value: Term) -> bool:
        return (value.op != "var" or value in bounded) and context.proves(fits(value, 32))

    names = frozenset(n for n in sorted(may_widen(launch)) if not is_narrow(arguments[n]))
    if only_promotes(launch, names):
        return [Typing(either=names)]
    typings = []
    for wide in _subsets(launch, names, "an i64"):
        sizes = (
            not_(fits(arguments[n], 32)) if n in wide else fits(arguments[n], 32)
            for n in sorted(names)
        )
        typings.append(Typing(wide=wide, condition=all_of(*sizes)))
    return [typing for typing in typings if not context.proves(not_(typing.condition), hard=True)]


def constexprs_are_plain(launch: Launch) -> bool:
    """Whether each free constexpr computes just what an i32 argument of its value would.

    Side conditions: Python never computes with it or reads a type, so only its own type can
    matter; and that changes nothing at either end of its range.
    """
    free, arguments = free_constexprs(launch), integer_arguments(launch)
    if not free:
        return True
    module = compile_launch(launch)
    together = dict.fromkeys(free | may_specialise(launch))
    if module.reads_types or not free.isdisjoint(dataflow(module, together).delicate):
        return False
    ends = ({n: int(getattr(arguments[n], end)) for n in free} for end in ("lo", "hi"))
    try:
        return all(
            dataflow(compile_launch(launch, fixed=end)).effects == dataflow(module, end).effects
            for end in ends
        )
    except CompileError:
        return False


class Ones:
    """The arguments that must be proved apart at the value 1, in one typing."""

    def __init__(self, context: Context, launch: Launch, typing: Typing) -> None:
        self.context, self.launch, self.typing = context.assume(typing.condition), launch, typing
        self.arguments = integer_arguments(launch)
        names = may_specialise(launch) - typing.wide
        self.rejected: dict[str, CompileError] = {}
        """The arguments at whose 1 the kernel does not compile."""
        self.apart: _Names = frozenset()
        while changed := self._changed(names - self.apart - self.rejected.keys()):
            for name in sorted(changed):
                if isinstance(found := self._compiled(frozenset({name})), CompileError):
                    self.rejected[name] = found
                else:
                    self.apart |= {name}

    def _compiled(self, ones: _Names) -> Module | CompileError:
        try:
            return compile_launch(self.launch, self.typing.wide, ones)
        except CompileError as rejection:
            return rejection

    def _may_be(self, ones: _Names) -> bool:
        return not self.context.proves(not_(self._condition(ones)))

    def _condition(self, ones: _Names) -> Term:
        return all_of(*(eq(self.arguments[name], 1) for name in sorted(ones)))

    def _forms(self) -> Iterator[tuple[_Names, Module]]:
        for ones in _subsets(self.launch, self.apart, "1"):
            if (not ones or self._may_be(ones)) and isinstance(m := self._compiled(ones), Module):
                yield ones, m

    def _changed(self, names: _Names) -> _Names:
        """Some of these whose being 1 does more than fold arithmetic, in a form that is proved."""
        for ones, module in self._forms() if names else ():

            def is_alike(more: _Names, ones: _Names = ones, module: Module = module) -> bool:
                special, folded = (
                    self._compiled(ones | more),
                    dataflow(module, dict.fromkeys(more, 1)),
                )
                return isinstance(special, Module) and dataflow(special).effects == folded.effects

            delicate = dataflow(module, dict.fromkeys(names, 1)).delicate
            if delicate:
                return frozenset(delicate)
            unlike = (more for more in _trials(names, module.reads_types) if not is_alike(more))
            if some := next(unlike, None):
                return frozenset(n for n in sorted(some) if not is_alike(frozenset({n}))) or some
        return frozenset()

    def typings(self) -> list[Typing]:
        """The typing itself, and then each more special one that compiles."""
        whole = self.typing
        return [
            replace(
                whole,
                ones=ones,
                either=whole.either - ones,
                condition=all_of(whole.condition, self._condition(ones)),
            )
            for ones, _ in self._forms()
        ] or [whole]

    def cautions(self) -> Iterator[Caution]:
        for name, error in self.rejected.items():
            if not self.context.proves(ne(self.arguments[name], 1)):
                text = (
                    f"when {name} is 1 Triton makes it a constexpr, and the kernel does not compile"
                )
                fix = f'use tl.cast, or do_not_specialize=["{name}"]'
                line = error.place.line if error.place else None
                yield Caution("specialised-argument", f"{text}: {fix}", line)
