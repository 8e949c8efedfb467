"""Infers how the sizes of a call hang together, where the function does not check it.

A size is *told* if a launch's grid or numbers depend on it. Any other must follow from those, or
the kernel could not find its way. So what held in every recorded call is kept, and is given up only
where doubling one size shows that the function does without it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from theformalera.claims.functions.tensors import Window
from theformalera.core.terms.core import Term, subterms
from theformalera.tools.audit.general import General, names_in
from theformalera.tools.audit.probes import Found, Probes
from theformalera.tools.calls.proposal import Proposal
from theformalera.tools.calls.sketch import Sketch

_MOST_SPLITS = 6


def told_sizes(own: Sketch) -> set[str]:
    """`own` has a dim for each size."""
    terms: list[Term] = [f for f in own.facts if _is_wide(f)]
    for launch in own.launches:
        made = (x for x in launch.arguments.values() if isinstance(x, Window))
        terms += [n for x in made if not x.storage.is_input for n in x.sizes if _is_number(n)]
        given = (x for name, x in launch.arguments.items() if name not in launch.strides)
        terms += [*launch.grid, *(x for x in given if isinstance(x, Term))]
    return {v.data for term in terms for v in term.free}


def _is_number(size: Term) -> bool:
    """Whether an integer argument has a say in it."""
    return any(v.data.endswith("_value") for v in size.free)


def _is_wide(fact: Term) -> bool:
    """A test of one size, as for a block's. Torch compares any size with 0 and 1."""
    return fact.op == "ge" and len(fact.free) == 1 and abs(fact.args[0].poly.get((), 0)) > 2


def _compared(start: Proposal, own: Sketch) -> dict[str, str]:
    """For each size, the first of those in other tensors that the Python found equal to it."""
    first = {size: size for size in start.sizes}
    for fact in (f for f in own.facts if f.op == "eq" and len(f.free) == 2):
        pair = [size for size in first if any(v.data == size for v in fact.free)]
        if len({size.rpartition("_")[0] for size in pair}) == 2:
            kept, gone = sorted((first[size] for size in pair), key=list(first).index)
            alike = start.sizes[kept] == start.sizes[gone]
            first = {size: kept if alike and old == gone else old for size, old in first.items()}
    return first


def without_lone_numbers(general: General) -> General:
    """An integer argument that is no tensor's size only happened to equal one."""
    named = {dim for packing in general.packings for dim in packing[1:3]}
    lone = {d: n for d, n in general.seen.items() if not general.places(d) and d not in named}
    spelled = general.named({dim: str(value) for dim, value in lone.items()})
    return replace(spelled, dims=general.renamed(lone).dims, values=general.values)


class Relations:
    def __init__(
        self, start: Proposal, own: Sketch, others: Sequence[Mapping[str, int]], probes: Probes
    ) -> None:
        """`start` has a dim for each size, and `others` the sizes of the other calls."""
        self.start, self.own, self.probes = start, own, probes
        self._compared = _compared(start, own)
        self._calls = [start.sizes, *others]
        self._told = told_sizes(own)
        self.fixed: list[str] = []
        """The dims of which too little is known to give them other values."""

    def _always(self, size: str) -> tuple[int, ...]:
        return tuple(call.get(size, -1) for call in self._calls)

    def merged(self) -> General:
        """Sizes that were always equal are one dim."""
        start, first = self.start, dict[tuple[int, ...], str]()
        numbers = (size for size in start.sizes if size.endswith("_value"))
        idle = (n for n in numbers if n not in self._told)
        used = {n for pair in self._compared.items() if pair[0] != pair[1] for n in pair}
        start = start.renamed({n: start.sizes[n] for n in idle if n not in used})
        merged = start.renamed(
            {dim: first.setdefault(self._always(dim), dim) for dim in start.seen}
        )
        sized = {dim for size, dim in merged.dims.items() if not size.endswith("_value")}
        merged = merged.renamed({d: n for d, n in merged.seen.items() if d not in sized})
        return General(start.call, merged.dims, True, start.grad, (), start.more, merged.seen)

    def _is_told(self, general: General, dim: str) -> bool:
        return not self._told.isdisjoint(general.members([dim]))

    def _splits(self, general: General, dim: str) -> Iterator[list[str]]:
        """The sizes that may be a dim of their own, the likeliest first."""
        sizes = general.members([dim])
        parts: dict[str, list[str]] = {}
        for size in sizes:
            parts.setdefault(self._compared.get(size, size), []).append(size)
        rest = {name: part for name, part in parts.items() if name != dim}
        leaders = [name for name, part in parts.items() if not self._told.isdisjoint(part)]
        axis = {
            name: max((a for _, a in general.places_of(p)), default=0) for name, p in parts.items()
        }
        if len(leaders) < 2:
            mentioned = any(dim in names_in(text) for text in general.entries.values())
            yield from (part for part in rest.values() if mentioned and leaders)
            return
        followers = [name for name in parts if name not in leaders]
        for leader in leaders[1:]:
            alike = [name for name in followers if axis[name] == axis[leader]]
            level = [name for name in parts if axis[name] == axis[leader]]
            for names in ([leader, *alike], level, [leader], *([leader, n] for n in followers)):
                if len(names) < len(parts):
                    yield [size for name in names for size in parts[name]]

    def _split(self, general: General, dim: str, part: Sequence[str]) -> tuple[General, str, str]:
        """A condition on entries comes to hold of both halves."""
        rest = [size for size in general.members([dim]) if size not in part]
        part = rest if dim in part else part
        new = part[0]
        other = general.named({dim: new})
        split = replace(
            general,
            dims={**general.dims, **dict.fromkeys(part, new)},
            values={**general.values, new: general.values[dim]},
            requires=tuple(dict.fromkeys((*general.requires, *other.requires))),
            entries={
                name: text
                if text == other.entries[name]
                else f"({text}) and ({other.entries[name]})"
                for name, text in general.entries.items()
            },
        )
        return split, dim, new

    def split(self, general: General) -> General:
        """Part the equal sizes that can grow apart."""
        pending = [d for d in general.seen if all(d not in p for p in general.packings)]
        while pending:
            dim = pending.pop()
            parts = dict.fromkeys(map(tuple, self._splits(general, dim)))
            for part in itertools.islice(parts, _MOST_SPLITS):
                trial, *halves = self._split(general, dim, part)
                if all(self.probes.is_safe(trial.doubled(half)) for half in halves):
                    general = self._with_one_bound(general, trial, halves)
                    pending += halves
                    break
            else:
                general = self._by_axis(general, dim)
        return general

    def _with_one_bound(self, whole: General, split: General, halves: Sequence[str]) -> General:
        """Of the two conditions that a split leaves on a table, drop one that is not needed."""
        if not all(map(split.places, halves)):
            return split
        for name, (kept, grown) in itertools.product(whole.entries, (halves, halves[::-1])):
            alone = whole.named({halves[0]: kept}).entries[name]
            trial = replace(split, entries={**split.entries, name: alone})
            if trial.entries != split.entries and self.probes.is_safe(trial.doubled(kept)):
                split = trial if self.probes.is_safe(trial.doubled(grown)) else split
        return split

    def _by_axis(self, general: General, dim: str) -> General:
        """A kernel that is safe only on square tensors, and does not say so, has a fault."""
        sizes = general.members([dim])
        places = {size: general.places_of([size]) for size in sizes}
        shapes = {general.call.tensors[name].sizes for p in places.values() for name, _ in p}
        own = [(s, *places[s][0]) for s in sizes if places[s] and s in self._told]
        tensors = [name for _, name, _ in own]
        if len(shapes) != 1 or len(tensors) != 2 or len({*tensors}) != 1 or general.values[dim] < 2:
            return general
        last = [size for size in sizes if places[size] and places[size][0][1] == own[1][2]]
        tied = {self._compared[size] for size in last}
        if any(self._compared[size] in tied for size in sizes if size not in last):
            return general
        return self._split(general, dim, last)[0]

    def _factors(self, general: General) -> list[int]:
        """The numbers that one size may be another's multiple by, the likeliest first."""
        given = [x for _, x in general.call.arguments if type(x) is int]
        passed = (x for launch in self.own.launches for x in launch.arguments.values())
        numbers = [x.data for x in passed if isinstance(x, Term) and x.op == "const"]
        return [n for n in dict.fromkeys((*given, *numbers)) if type(n) is int and n > 1]

    def _formulas(self, general: General, dim: str, of: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each with a condition, or with none."""
        size, values = general.values[dim], [general.values[d] for d in of]
        product, whole = " * ".join(of), general.value(" * ".join(of))
        if len(of) == 1:
            yield f"{product} + 1", ""
        elif len(of) == 2:
            yield " + ".join(of), ""
            yield from ((f"{a} // {b}", f"{a} % {b} == 0") for a, b in (of, of[::-1]))
        yield product, ""
        yield f"{size // whole} * {product}", ""
        if 1 < size < whole:
            yield f"{product} // {whole // size}", f"{of[-1]} % {whole // size} == 0"
        for factor in sorted(self._factors(general), key=lambda n: values[-1] % n > 0):
            if values[-1] % factor == 0:
                yield f"{product} // {factor}", f"{of[-1]} % {factor} == 0"
            yield f"cdiv({product}, {factor})", ""

    def _holds_always(self, general: General, condition: str) -> bool:
        names = [name for name in names_in(condition) if name in general.values]
        calls = ({n: call.get(n, general.values[n]) for n in names} for call in self._calls)
        return all(all(values.values()) and general.at(values).value(condition) for values in calls)

    def _derived(self, general: General, dim: str, of: Sequence[str]) -> General:
        """Another call may have had another block size, so this one alone counts at last."""
        formulas = [*self._formulas(general, dim, of)]
        tests = self._holds_always, General.value
        for holds, (formula, condition) in itertools.product(tests, formulas):
            if holds(general, f"{dim} == {formula} and {condition or '1 > 0'}"):
                return replace(
                    general,
                    formulas={**general.formulas, dim: formula},
                    requires=(*general.requires, *filter(None, [condition])),
                )
        if general.value(at_least := f"{dim} >= {' * '.join(of)}"):
            return replace(general, requires=(*general.requires, at_least))
        self.fixed += [dim, *of]
        return general

    def _followers(self, general: General, dim: str, silent: Sequence[str]) -> list[str] | None:
        """The silent dims that must grow with a told one. None if that does not make it safe."""
        if not silent or not self.probes.is_safe(general.doubled(dim, *silent)):
            return None
        needed = list(silent)
        for other in silent:
            fewer = [d for d in needed if d != other]
            needed = fewer if self.probes.is_safe(general.doubled(dim, *fewer)) else needed
        return needed

    def _guessed(self, general: General, dim: str, told: Sequence[str]) -> list[str]:
        """With no safe call to learn from: every told dim that it may be a simple function of."""
        size, factors = general.values[dim], self._factors(general)
        exact = (d for f in (*factors, 2) for d in told if general.values[d] == f * size > f)
        likely = [*(d for d in told if general.values[d] + 1 == size), *exact]
        return likely[:1]

    def related(self, general: General) -> General:
        """Tie each silent size to the told ones, and each told one to any that limits it."""
        mentioned = {n for text in general.conditions for n in names_in(text)}
        mentioned |= {dim for packing in general.packings for dim in packing[1:3]}
        told = [d for d in general.seen if self._is_told(general, d) or not general.members([d])]
        silent = [d for d in general.seen if d not in told and d not in mentioned]
        sources: dict[str, list[str]] = {dim: [] for dim in silent}
        if not self.probes.is_safe(general):
            sources = {dim: self._guessed(general, dim, told) for dim in silent}
            told = []
        pools = [d for d in general.seen if d not in told and d in mentioned and general.entries]
        requires: list[str] = []
        for dim in told:
            tensors = {name for name, _ in general.places(dim)}
            apart = (
                d for d in (*told, *pools) if tensors.isdisjoint(n for n, _ in general.places(d))
            )
            larger = [d for d in apart if d != dim and general.values[d] >= general.values[dim]]
            if not (silent or larger) or self.probes.is_safe(general.doubled(dim)):
                continue
            if followers := self._followers(general, dim, silent):
                for follower in followers:
                    sources[follower].append(dim)
            elif self.probes(general.doubled(dim)) is not Found.REFUSED:
                limits = (d for d in larger if self.probes.is_safe(general.doubled(dim, d)))
                requires += [self._limit(general, dim, d) for d in itertools.islice(limits, 1)]
        for dim, of in sources.items():
            general = self._derived(general, dim, of) if of else general
        self.fixed += [dim for dim, of in sources.items() if not of]
        return replace(general, requires=(*general.requires, *requires, *self._groups(general)))

    def _groups(self, general: General) -> Iterator[str]:
        """A size that the function divides by another, as heads into groups, stays a multiple."""
        given = (x for launch in self.own.launches for x in launch.arguments.values())
        for quotient in subterms(*(x for x in given if isinstance(x, Term))):
            if quotient.op == "div" and (bottom := quotient.args[1]).op == "var":
                sizes = [v.data for v in (*(quotient.args[0].free - {bottom}), bottom)]
                pair = [general.dims.get(size) for size in sizes]
                if len(pair) == len({*pair} - {None}) == 2:
                    text = f"{pair[0]} % {pair[1]} == 0"
                    yield from [text] * bool(self.start.sizes[sizes[1]] and general.value(text))

    def _limit(self, general: General, dim: str, larger: str) -> str:
        ratio = general.values[larger] // general.values[dim]
        options = (f"{larger} == {ratio} * {dim}", f"{larger} % {dim} == 0", f"{dim} <= {larger}")
        return next((text for text in options if self._holds_always(general, text)), options[-1])
