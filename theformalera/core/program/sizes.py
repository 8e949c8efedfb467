"""Keeps each size that is a sum, such as a convolution's `H - K + 1`, as one factor.

Multiplied out, a stride of three such sizes has 27 terms, in which no flat index can be read.
The operator `size` is the identity, so a program means the same with it as without.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from theformalera.core.program.model import Program
from theformalera.core.program.steps import Argument, Launch, Pointer, Scalar, Step
from theformalera.core.program.tensors import Buffer, View
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term, make
from theformalera.core.terms.rewrite import rewriter

unwrapped = rewriter(lambda t: t.args[0] if t.op == "size" else t, lambda term: bool(term.args))


class Sizes:
    """Side condition of each size's lower bound: the program's facts imply it."""

    def __init__(self, program: Program, proves: Callable[[Term], bool]) -> None:
        self._atoms: dict[Term, Term] = {}
        for buffer in program.buffers:
            varying = [size for size in buffer.sizes if size.op != "const"]
            for size in varying if len(varying) > 2 else ():
                is_sum = len(size.poly) > 1 and all(len(m) < 2 for m in size.poly)
                if is_sum and not size.names and proves(logic.lt(0, size)):
                    atom = make("size", Sort.INT, (size,), None, max(size.lo, 1), size.hi)
                    self._atoms[size] = atom
        self.factored = cache(self._factored)
        """The same term, with each of the sizes that it has as a factor kept whole."""
        self._rewrite = rewriter(self._polynomial, lambda t: bool(t.args) and t.op != "size")
        self.program = self._program(program) if self._atoms else program

    def _factored(self, term: Term) -> Term:
        return self._rewrite(term) if self._atoms else term

    def whole(self, term: Term) -> Term:
        """For a size that a kernel works out itself."""
        return self._atoms.get(term, term)

    def _polynomial(self, term: Term) -> Term:
        if term.op != "poly" or term in self._atoms:
            return self.whole(term)
        best = term
        for size, atom in self._atoms.items():
            quotient, rest = ints.long_division(term, size)
            is_factor = quotient.op != "const" or rest is ints.ZERO
            if is_factor and len(quotient.poly) + len(rest.poly) < len(term.poly):
                found = self._polynomial(quotient) * atom + self._polynomial(rest)
                best = min(best, found, key=lambda t: len(t.poly))
        return best

    def _program(self, program: Program) -> Program:
        change = self.factored

        @cache
        def view(old: View) -> View:
            owned = (
                logic.lt(i, self.whole(n)) for i, n in zip(old.index, old.tensor.shape, strict=True)
            )
            plain = old.owned is logic.inside(old.index, old.tensor.shape)
            lower = map(logic.nonnegative, old.index)
            return replace(
                old,
                cell=tuple(map(change, old.cell)),
                owned=logic.all_of(*lower, *owned) if plain else change(old.owned),
            )

        @cache
        def buffer(old: Buffer) -> Buffer:
            return replace(
                old,
                sizes=tuple(map(change, old.sizes)),
                strides=tuple(map(change, old.strides)),
                views=tuple(map(view, old.views)),
                offset=change(old.offset),
                usual=tuple((variable, change(value)) for variable, value in old.usual),
            )

        def argument(old: Argument) -> Argument:
            if isinstance(old, Pointer):
                return Pointer(buffer(old.buffer), change(old.offset), old.seen_as)
            is_term = isinstance(old, Scalar) and isinstance(old.value, Term)
            return Scalar(change(old.value)) if is_term else old

        def step(old: Step) -> Step:
            if not isinstance(old, Launch):
                return old
            arguments = {name: argument(given) for name, given in old.arguments.items()}
            reached = {buffer(given): start for given, start in old.reached.items()}
            grid = tuple(map(change, old.grid))
            return replace(old, grid=grid, arguments=arguments, reached=reached)

        links = (logic.eq(atom, size) for size, atom in self._atoms.items())
        facts = dict.fromkeys((*map(change, program.facts), *links))
        return replace(program, steps=tuple(map(step, program.steps)), facts=tuple(facts))
