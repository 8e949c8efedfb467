"""Works out the dims of a launch or a call from its arguments.

Every equation used here is also checked in full afterwards, so a wrong guess can only reject.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from theformalera.core.program.steps import Scalar
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.errors import Unsupported
from theformalera.nodes.expressions import Expression
from theformalera.tools.guards.arguments import Arguments
from theformalera.tools.guards.python import Block, Names, Writer, indented, tidy
from theformalera.tools.guards.tensors import Tensors


class Equation(NamedTuple):
    seen: str
    """Code for the value that the launch has."""
    term: Term
    shape: tuple[str, str, Index] | None = None
    """If that is a size whose tensor's rank is not yet checked: its name, shape and sizes."""


def equations_of(writer: Writer, arguments: Arguments, tensors: Tensors) -> list[Equation]:
    found = [
        Equation(f"{tensors.shape[name]}[{d}]", size, (name, tensors.shape[name], buffer.sizes))
        for name, buffer in tensors.buffers.items()
        if tensors.is_shaped(name)
        for d, size in enumerate(buffer.sizes)
    ]
    for name, source in arguments.passed.items():
        argument = writer.frame.argument(name)
        term = argument.value if isinstance(argument, Scalar) else None
        if isinstance(source, Expression) and isinstance(term, Term):
            found.append(Equation(name, term))
    return found


class Recovery:
    def __init__(
        self, writer: Names, equations: Iterable[Equation], known: Iterable[str] = ()
    ) -> None:
        self.writer, self._known = writer, set(known)
        self.keywords: list[str] = []
        """The dims that the caller may, or must, give."""
        self.required: list[str] = []
        self._ranked: set[str] = set()
        self._equations = [e for e in equations if writer.can_write(e.term)]
        self._asks = True

    def witnesses(self) -> list[Block]:
        """Define each unknown with no help from the caller."""
        self._asks = False
        return list(self.blocks((), self.writer.unknowns))

    def blocks(self, needed: Collection[str], wanted: Collection[str]) -> Iterator[Block]:
        """Define each unknown. One that is only `wanted` may default to its greatest value."""
        unknowns = self.writer.unknowns
        for name in unknowns:
            if name in self._known:
                yield self._domain(name)
        while left := [name for name in unknowns if name not in self._known]:
            solved = (
                (n, b) for solve in (self._exact, self._largest) for n in left if (b := solve(n))
            )
            name, block = next(solved, ("", []))
            if not name:
                asked = [n for n in left if n in needed] or [n for n in left if n in wanted]
                if not asked:
                    return
                name, block = asked[0], self._asked(asked[0], asked[0] in needed)
            self._known.add(name)
            yield block + self._domain(name)

    def _about(self, name: str) -> Iterator[Equation]:
        for equation in self._equations:
            if {self.writer.locals[v.data] for v in equation.term.free} - self._known == {name}:
                yield equation

    def _rank(self, equation: Equation) -> Block:
        if equation.shape is None or equation.shape[0] in self._ranked:
            return []
        name, local, sizes = equation.shape
        self._ranked.add(name)
        message = f"{name}.shape == {self.writer.terms(sizes)}"
        rank = f"{self.writer.builtin('len')}({local})"
        return self.writer.require(f"{rank} == {len(sizes)}", message)

    def _less(self, equation: Equation, rest: Term) -> str:
        return (
            equation.seen
            if rest is ints.ZERO
            else f"({equation.seen} - ({self.writer.term(rest)}))"
        )

    def _exact(self, name: str) -> Block:
        variable = self.writer.unknowns[name]
        for equation in self._about(name):
            if equation.term is variable:
                return [*self._rank(equation), f"{name} = {equation.seen}"]
        for equation in self._about(name) if variable.sort is Sort.INT else ():
            linear = equation.term.sort is Sort.INT and ints.coefficient_of(equation.term, variable)
            if linear and linear[0].op == "const" or linear and self._is_positive(linear[0]):
                value = self._less(equation, linear[1])
                value += "" if linear[0] is ints.ONE else f" // ({self.writer.term(linear[0])})"
                return [*self._rank(equation), f"{name} = {tidy(value)}"]
        return []

    def _is_positive(self, term: Term) -> bool:
        """The bounds of a parameter are checked only later, so they do not count."""
        return term.lo > 0 and all(
            self.writer.locals[v.data] in self.writer.unknowns for v in term.free
        )

    def _largest(self, name: str) -> Block:
        """Where the arguments show only a quotient, as a block table's width does."""
        variable, limits, lines = self.writer.unknowns[name], [], []
        for equation in self._about(name):
            for atom in (equation.term, *equation.term.args):
                if atom.op != "div" or atom.args[1].lo < 1 and atom.args[1].op != "var":
                    continue
                rest, start = equation.term - atom, atom.args[0] - variable
                if variable not in rest.free | start.free | atom.args[1].free:
                    step, spare = atom.args[1], atom.args[1] - 1 - start
                    limit = f"{self._less(equation, rest)} * ({self.writer.term(step)})"
                    limits.append(
                        limit + ("" if spare is ints.ZERO else f" + {self.writer.term(spare)}")
                    )
                    lines += self._rank(equation)
        if not limits:
            return []
        self.keywords.append(name)
        least = [f"{name} = {tidy(limits[0])}"]
        for limit in (*map(tidy, limits[1:]), str(variable.hi)):
            least += [f"if {limit} < {name}:", f"    {name} = {limit}"]
        return [*lines, f"if {name} is None:", *indented(least)] if self._asks else lines + least

    def _asked(self, name: str, needed: bool) -> Block:
        self.keywords.append(name)
        variable = self.writer.unknowns[name]
        if not self._asks:
            if any(variable in equation.term.free for equation in self._equations):
                raise Unsupported(f"a guard for the dim {name}, which no argument shows by itself")
            return [f"{name} = {variable.hi}"]
        if needed or variable.sort is not Sort.INT:
            self.required.append(name)
            return [f"{name} = _given({name!r}, {name})"]
        return [f"if {name} is None:", f"    {name} = {variable.hi}"]

    def _domain(self, name: str) -> Block:
        variable = self.writer.unknowns[name]
        if variable.sort is not Sort.INT:
            return []
        condition = f"{variable.lo} <= {name} <= {variable.hi}"
        return self.writer.require(condition, f"{condition} (domain)")
