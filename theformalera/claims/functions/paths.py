"""Covers a domain with the paths that Python takes through it.

Each question has two answers, and a side is left out only if the solver shows it to be empty. So
the paths exhaust the domain. A path is reached by running the code again on the earlier answers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from theformalera.claims.annotated.regions import Region, interval
from theformalera.claims.functions import products
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term, ordered, subterms
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, not_
from theformalera.core.terms.rewrite import substitute
from theformalera.phrases import listed

MOST_PATHS = 4096
MOST_QUESTIONS = 5000

_CONNECTIVES = ("and", "or", "not")

T = TypeVar("T")


class Stuck(BaseException):
    """Python that cannot be followed. Not an Exception, so that the user's handlers let it by.

    Its arguments are the construct, and then its place if that is not the user's last line.
    """


class Abandoned(BaseException):
    """Another path stands for this one."""


class TooManyPaths(Exception):
    pass


class Answer(NamedTuple):
    question: Hashable
    """A condition, or the key of a choice."""
    value: int
    splits: bool


def _is_bound(condition: Term) -> bool:
    """Whether it only compares one integer with a constant."""
    if condition.op != "ge" or len(condition.free) != 1 or condition.names:
        return False
    (variable,) = condition.free
    return {m: abs(c) for m, c in condition.args[0].poly.items() if m} == {(variable,): 1}


def _at_an_end(condition: Term, region: Region) -> Term:
    """`n == 1` as `n <= 1` where 1 is the least value, so that both answers are bounds."""
    if condition.op == "not":
        return not_(_at_an_end(condition.args[0], region))
    (variable,) = condition.free
    if condition.op != "eq" or condition.names or variable.sort is not Sort.INT:
        return condition
    lo, hi = interval(condition, variable)
    is_least = lo == hi == region.within(variable).lo
    return logic.le(variable, int(lo)) if is_least else condition


class Path:
    def __init__(
        self,
        root: Context,
        script: Sequence[Answer],
        pending: list[Sequence[Answer]],
        picks: Mapping[Hashable, int],
    ) -> None:
        """`picks` has the choices that are not to be explored."""
        self.context, self.region = root, Region()
        self.log: list[Answer] = []
        self.assumed: list[Term] = []
        self.picks = dict(picks)
        self.combinations = 1
        """Of the choices that it has met."""
        self._script, self._pending = script, pending
        self._tied: set[Term] = set()
        """The variables of which more is known than their bounds."""
        self._learn(root.formula)

    def _answer(self, question: Hashable, options: Callable[[], Sequence[int]]) -> Answer:
        if len(self.log) < len(self._script):
            answer = self._script[len(self.log)]
            if answer.question != question:
                raise Stuck("Python that runs differently each time on the same arguments")
        elif len(self.log) >= MOST_QUESTIONS:
            raise Stuck(f"Python that tests its sizes more than {MOST_QUESTIONS} times")
        else:
            first, *others = options()
            answer = Answer(question, first, bool(others))
            self._pending += [(*self.log, Answer(question, n, True)) for n in reversed(others)]
        self.log.append(answer)
        return answer

    def _learn(self, fact: Term) -> None:
        self.context = self.context.assume(fact)
        self.region = self.region.narrowed(fact) or self.region
        self._tied.update(v for c in logic.conjuncts(fact) if not _is_bound(c) for v in c.free)

    def assume(self, fact: Term) -> None:
        """State what is known of a new variable."""
        self.assumed.append(fact)
        self._learn(fact)

    def proves(self, condition: Term) -> bool:
        """Whether it holds all along this path. This never splits the path."""
        near = self.region.within(condition)
        return bool(near.data) if near.op == "const" else self.context.proves(condition)

    def decide(self, condition: Term) -> bool:
        if len(condition.free) == 1 and condition.op in ("eq", "not"):
            condition = _at_an_end(condition, self.region)
        near = self.region.within(condition)
        if near.op == "const":
            return bool(near.data)

        def options() -> Sequence[int]:
            is_alone = len(near.free) == 1 and self._tied.isdisjoint(condition.free)
            known = None if is_alone and _is_bound(condition) else self._known(condition, near)
            return (1, 0) if known is None else (known,)

        answer = self._answer(condition, options)
        if answer.splits:
            self._learn(condition if answer.value else not_(condition))
        return bool(answer.value)

    def _known(self, condition: Term, near: Term) -> bool | None:
        if len(near.free) > 1:
            facts = [self.region.within(fact) for fact in self.context.facts]
            if simpler := products.as_one(facts, near):
                known, asked = simpler
                inside = (Region().narrowed(all_of(*known)) or Region()).within(asked)
                if inside.op == "const":
                    return bool(inside.data)
                is_plain = all(map(_is_bound, (*known, asked)))
                return None if is_plain else Context(known).decide(asked)
        return self.context.decide(condition)

    def pick(self, key: Hashable, count: int) -> int:
        """One of `count` options: the same one whenever the key is the same."""
        self.combinations *= count if self.picks.get(key, count) >= count else 1
        return self.among(key, range(count))

    def among(self, key: Hashable, options: Sequence[int]) -> int:
        """As `pick`, for a choice that does not multiply the paths."""
        if self.picks.get(key) not in options:
            self.picks[key] = self._answer(key, lambda: options).value
        return self.picks[key]

    def constant(self, term: Term) -> int:
        """The value of an integer term, with a path for each that it can take."""
        near = self.region.within(term)
        if near.op == "const":
            return int(near.data)
        for choice in (t for t in subterms(term) if t.op == "ite"):
            self.decide(choice.args[0])
        near = self.region.within(self.context.simplify(term))
        lo, hi = near.lo, min(near.hi, near.lo + MOST_PATHS - 1)
        if abs(lo) >= 2**64 or not self.proves(logic.le(term, int(hi))):
            names = listed([v.data for v in ordered(term.free) if v.sort is Sort.INT])
            fix = f"fix or narrow {names} in dims" if names else "keep it in a tensor"
            if "stride_" in names:
                fix = "pin strides with `assume`, and start dims at 2: one of size 1 has any stride"
            raise Stuck(f"Python that needs the value of {term!r}, which has too many ({fix})")
        lo, hi = int(lo), int(hi)
        while lo < hi:
            middle = (lo + hi) // 2
            lo, hi = (lo, middle) if self.decide(logic.le(term, middle)) else (middle + 1, hi)
        return lo


Splits = Sequence[Answer]


def explore(
    root: Context, run: Callable[[Path], T], picks: Mapping[Hashable, int]
) -> Iterator[tuple[T, Splits]]:
    """What `run` returns on each path, and the answers that tell that path from the others."""
    pending: list[Sequence[Answer]] = [()]
    for _ in range(MOST_PATHS):
        if not pending:
            return
        path = Path(root, pending.pop(), pending, picks)
        try:
            yield run(path), [answer for answer in path.log if answer.splits]
        except Abandoned:
            continue
    if pending:
        raise TooManyPaths


def union(paths: Sequence[Splits]) -> Term:
    """The condition under which one of these paths may be taken."""
    return all_of(*map(_as_ranges, logic.conjuncts(_union(paths, 0))))


def _as_ranges(condition: Term) -> Term:
    """A condition that only compares one integer with constants, as a list of its ranges."""
    atoms = [t for t in subterms(condition) if t.sort is Sort.BOOL and t.op not in _CONNECTIVES]
    if len(condition.free) != 1 or condition.names or len(atoms) < 2:
        return condition
    (variable,) = condition.free
    spans = [interval(atom, variable) for atom in atoms]
    if (-math.inf, math.inf) in spans or math.inf in (-variable.lo, variable.hi):
        return condition
    cuts = {
        int(cut) for lo, hi in spans for cut in (lo, hi + 1) if variable.lo < cut <= variable.hi
    }
    starts, ranges = sorted({int(variable.lo), *cuts}), list[list[int]]()
    for start, stop in zip(starts, [*starts[1:], int(variable.hi) + 1], strict=True):
        if substitute(condition, {variable: ints.const(start)}) is TRUE:
            joins = bool(ranges) and ranges[-1][1] + 1 == start
            ranges[len(ranges) - joins :] = [[ranges[-1][0] if joins else start, stop - 1]]
    return any_of(*(logic.within(variable, lo, hi) for lo, hi in ranges))


def _union(paths: Sequence[Splits], depth: int) -> Term:
    if not paths:
        return FALSE
    if any(len(splits) == depth for splits in paths):
        return TRUE
    question = paths[0][depth].question

    def side(value: int) -> Term:
        return _union([splits for splits in paths if splits[depth].value == value], depth + 1)

    if not isinstance(question, Term):
        return any_of(*map(side, sorted({splits[depth].value for splits in paths})))
    yes, no = side(1), side(0)
    if yes is no:
        return yes
    if TRUE in (yes, no):
        return any_of(question, no) if yes is TRUE else any_of(not_(question), yes)
    return any_of(all_of(question, yes), all_of(not_(question), no))
