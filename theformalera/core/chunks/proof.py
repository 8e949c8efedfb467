"""Compares a kernel's value with a scan's, with a checked guess in place of each tile and loop.

A tile that inverts a triangular matrix becomes `paths`. A loop over chunks becomes the scan's own
state after so many tokens, by induction. What is left is one chunk, from an unknown state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from theformalera.core.algebra.polynomials import TooLarge
from theformalera.core.chunks import products
from theformalera.core.chunks.cancelling import by_stretch, uncancelled
from theformalera.core.chunks.expansion import Expansion, State, is_plain
from theformalera.core.chunks.names import (
    DEFINITIONS,
    Definition,
    bearing_on,
    names_behind,
    names_in,
)
from theformalera.core.chunks.paths import EDGE, PATHS
from theformalera.core.chunks.products import DECAY, Product, Refused, Sum, entry, is_summed
from theformalera.core.chunks.scans import (
    BASE,
    STATE,
    TIME,
    Recurrence,
    Scan,
    as_scan,
    count_and_lane,
)
from theformalera.core.solver.context import Context, Meter, TooHard
from theformalera.core.solver.ground import Ground
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term, fresh_name, subterms, var
from theformalera.core.terms.logic import all_of, eq, le, lt
from theformalera.core.terms.rewrite import assign, defining
from theformalera.phrases import listed

_MOST_WORK = 30_000_000
"""For one comparison, in the solver's units: about eight seconds."""
_PER_FACTOR = 1_000
_LONGEST_CHAIN = 3
"""No rule shortens a longer one that has `paths`, and its products grow fast."""


class _Budget(Meter):
    """All work counts, since most questions here are whether a product has any term at all."""

    left = 0

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise TooHard


class Loop(NamedTuple):
    """What a guess at an invariant may look at."""

    recurrence: Recurrence
    first: Sum
    after: Callable[[Sum], Sum]
    """One step from a state. Both are over the recurrence's lanes."""


class Guess(NamedTuple):
    tile: Callable[[Scan, Sum], Sum | None]
    """A shorter sum that may equal this one."""
    stored: Callable[[Context, Sum], Sum | None]
    """The same for a tensor, which may have been stored a block at a time."""
    states: Callable[[Scan, Loop], Iterable[Sum]]
    """What a loop may hold before each step."""


class Prover:
    """What has been shown of the tiles of the kernels that are compared with one scan."""

    def __init__(self, scan: Scan, guess: Guess) -> None:
        self.scan, self.guess = scan, guess
        self._budget = _Budget()
        self._root = Context(meter=self._budget)
        self._tiles: dict[Definition, Sum | Refused] = {}
        self._twins: dict[tuple[Index, Sum], str] = {}
        self.tile, self.closed_form = cache(self._tile), cache(self._closed_form)
        self.scope = cache(self._scope)

    def is_chunked(self, term: Term) -> bool:
        """Whether no other rule can apply: the scan reads its state, and a tile pairs tokens."""
        self._budget.left = _MOST_WORK
        simplest = sorted(names_behind(term), key=lambda n: len(names_behind(DEFINITIONS[n].term)))
        for name in simplest if self.scan.read else ():
            with suppress(Refused, TooLarge, TooHard):
                if any(map(self._pairs_tokens, self.tile(name))):
                    return True
        return False

    def _pairs_tokens(self, p: Product) -> bool:
        reads = ((f.data, n, i) for f in p.factors for n, i in enumerate(f.args))
        times = [i for name, n, i in reads if (name, n) in self.scan.times]
        return any((time - times[0]).op != "const" for time in times)

    def obstacle(self, context: Context, actual: Term, expected: Term) -> str | None:
        """None if the terms are equal, or what to look at. Side condition: both are usable."""
        reads = (t for t in subterms(expected) if t.op == "app" and is_plain(t))
        entries = tuple(t for t in reads if t.free <= expected.free)
        known = Ground((), context.axioms, deep=False, mentioned=entries).formulas
        scope = self.scope(bearing_on(context.assume(*known), actual, expected))
        self._budget.left = _MOST_WORK
        try:
            left = scope.difference(scope(self._with_twins(actual)), scope(expected))
        except (Refused, TooLarge, TooHard) as refusal:
            return str(refusal) or "a chunk was not multiplied out into products of entries"
        return f"from the state at the start of a chunk, {_described(left)}" if left else None

    def _scope(self, facts: Index) -> _Scope:
        return _Scope(self, self._root.assume(*facts), {})

    def folded(self, context: Context, p: Product) -> Product:
        self._budget.spend(_PER_FACTOR * (len(p.factors) + p.depth**2))
        return self.scan.paths.folded(context, p)

    def _tile(self, name: str) -> Sum:
        """A tile is worked out once, whichever variant of an earlier launch it was made from."""
        key = DEFINITIONS[name]._replace(term=self._with_twins(DEFINITIONS[name].term))
        if key not in self._tiles:
            scope = self.scope(key.facts)
            try:
                items = scope.shortened(scope(key.term))
                whole = self.guess.stored(scope.context, items) if key.is_stored else None
                self._tiles[key] = self._closed(key, scope.checked(items, whole))
            except Refused as refusal:
                self._tiles[key] = refusal
            except TooHard:
                self._tiles[key] = Refused()
        if isinstance(found := self._tiles[key], Refused):
            raise found
        return found

    def _closed(self, definition: Definition, items: Sum) -> Sum:
        """A variable that only its facts have may mean something else where the tile is used."""
        known = {*definition.variables, *self.scan.paths.size.free}
        if any(
            not term.free <= {*known, *p.variables} for p in items for term in (p.guard, *p.factors)
        ):
            raise Refused
        return items

    def _with_twins(self, term: Term) -> Term:
        """In place of each name, the first that was found to stand for the same sum."""

        def twin(name: str) -> Callable[[Index], Term]:
            first = self._twins.setdefault((DEFINITIONS[name].variables, self.tile(name)), name)
            return lambda index: entry(first, *index)

        return defining({name: twin(name) for name in names_in(term)})(term)

    def _closed_form(self) -> Sum:
        scope = self.scope((le(BASE, TIME),))
        return scope.tidy(self.scan.state(scope.shortened(self.scan.readings())))


prover_of = cache(Prover)
"""The variants of a claim mostly have the same tiles."""


class _Scope(Expansion):
    def __init__(self, prover: Prover, context: Context, states: Mapping[str, State]) -> None:
        super().__init__(context, prover.scan.times, states, prover.folded)
        self.prover, self.scan = prover, prover.scan
        self._invariants: dict[Index, tuple[Recurrence, Sum]] = {}

    def shortened(self, items: Sum) -> Sum:
        items = self.tidy(items)
        items = self.checked(items, self.prover.guess.tile(self.scan, items))
        if any(
            p.named(PATHS) and len(p.named(PATHS) + p.named(EDGE)) > _LONGEST_CHAIN for p in items
        ):
            raise Refused("a merge of blocks was not shown to give the inverse of the larger block")
        return items

    def checked(self, items: Sum, guess: Sum | None) -> Sum:
        """The guess, if it is shown to be equal."""
        if guess is None or not _is_well_formed(guess):
            return items
        return items if self._reduced(products.minus(items, guess)) else self.tidy(guess)

    def _reduced(self, items: Sum) -> Sum:
        items = uncancelled(self.context, self.tidy(items))
        if self._cancels_as_powers(items):
            return ()
        for rule in (self.scan.paths.normal, by_stretch):
            items = self._rewritten(rule, items)
        return items

    def _rewritten(self, rule: Callable[[Product], Sum], items: Sum) -> Sum:
        return uncancelled(self.context, self.tidy(tuple(q for p in items for q in rule(p))))

    def _cancels_as_powers(self, items: Sum) -> bool:
        """Powers of the matrix are chains of edges alone, which meet `paths` as it unfolds."""

        def lengths() -> list[int]:
            return [len(p.named(EDGE)) for p in items if not p.named(PATHS)]

        longest = max(lengths(), default=0)
        for length in range(1, longest + 1) if longest > 1 else ():
            items = self._rewritten(self.scan.paths.unfolded, items)
            if length in lengths():
                break
        return not items

    def difference(self, actual: Sum, expected: Sum) -> Sum:
        """What does not cancel. Each state is taken on from the one that `actual` starts at."""
        actual = self.tidy(actual)
        counts = (f.args[0] for p in actual for f in p.named(STATE) if not is_summed(f.args[0]))
        base = next(counts, ints.ZERO)
        difference = self.tidy(products.minus(actual, expected))
        return self._reduced(tuple(q for p in difference for q in self._from(base, p)))

    def _from(self, base: Term, p: Product) -> Sum:
        """The product in terms of the state after `base` steps, if that comes no later."""
        if len(states := p.named(STATE)) != 1:
            return (p,)
        (count, *lane), context = states[0].args, self.context.assume(p.guard)
        lanes = self.scan.recurrence.lanes
        ends = (le(count, assign(lanes, lane)(end)) for end in self.scan.ends)
        if context.proves(eq(base, count)):
            form = products.of(entry(STATE, BASE, *lanes))
        elif context.proves(all_of(le(0, base), le(base, count), *ends)):
            form = self.prover.closed_form()
        else:
            return (p,)
        found = products.replaced(p, states[0], form, (BASE, TIME, *lanes), (base, count, *lane))
        return tuple(r for q in found for r in self._at_start(q)) if base is ints.ZERO else found

    def _at_start(self, p: Product) -> Sum:
        recurrence = self.scan.recurrence
        for state in (f for f in p.named(STATE) if f.args[0] is ints.ZERO):
            first = self.prover.scope(())(recurrence.first)
            return products.replaced(p, state, first, recurrence.lanes, state.args[1:])
        return (p,)

    def _entry(self, term: Term) -> Sum:
        if term.data not in DEFINITIONS:
            return super()._entry(term)
        return products.moved(
            self.prover.tile(term.data), DEFINITIONS[term.data].variables, term.args
        )

    def _recurrence(self, term: Term) -> Sum:
        count, lane = count_and_lane(term)
        count, lane = self.context.simplify(count), tuple(map(self.context.simplify, lane))
        if as_scan(term) == self.scan.recurrence:
            return products.of(entry(STATE, count, *lane))
        # A loop is followed once for all its lanes, so what is known of these is left out.
        own = (*term.args[: len(term.data)], count)
        others = term.free.difference(*(part.free for part in own))
        facts = tuple(f for f in bearing_on(self.context, *own) if others.isdisjoint(f.free))
        scope = self if self.states else self.prover.scope(facts)
        if (key := (*term.data, *own)) not in scope._invariants:
            scope._invariants[key] = scope._invariant(term, count)
        loop, held = scope._invariants[key]
        steps = self.context.simplify(ints.maximum(count, 0))
        return products.moved(held, (loop.step, *loop.lanes), (steps, *lane))

    def _invariant(self, fold: Term, count: Term) -> tuple[Recurrence, Sum]:
        """It holds at first, and each of the `count` steps keeps it so, at every lane."""
        name, sizes = fresh_name("%held"), fold.args[2 : len(fold.data)]
        step = var(f"{name}.step", 0, max(count.hi, 1))
        lanes = tuple(var(f"{name}.{n}", 0, max(size.hi - 1, 1)) for n, size in enumerate(sizes))
        loop = Recurrence.of(fold, name, step, lanes)
        context = self.context.assume(*map(lt, lanes, sizes))
        start = _Scope(self.prover, context, self.states)

        def running(held: Sum) -> _Scope:
            states: dict[str, State] = {**self.states, name: partial(products.moved, held, lanes)}
            return _Scope(self.prover, context.assume(lt(step, count)), states)

        def after(held: Sum) -> Sum:
            scope = running(held)
            return scope.tidy(scope(loop.after))

        first = start.tidy(start(loop.first))
        guesses = self.prover.guess.states(self.scan, Loop(loop, first, after))
        why = "holds neither the scan's state nor a forward substitution"
        for held in filter(_is_well_formed, guesses):
            before, stepped = (products.moved(held, [step], [n]) for n in (ints.ZERO, step + 1))
            left = start.difference(first, before) or running(held).difference(after(held), stepped)
            if not left:
                return loop, held
            why = f"was not shown to follow the scan: {_described(left)}"
        raise Refused(f"a loop {why}")


def _described(left: Sum) -> str:
    """The simplest product that does not cancel, by the tensors that it reads."""
    names = [f.data for f in min(left, key=lambda p: len(p.factors)).factors]
    words = {STATE: "the state", EDGE: "the overlaps", PATHS: "the inverse"}
    shown = (words.get(n, n if n.isidentifier() else "a decay" * (DECAY in n)) for n in names)
    return f"the terms in {listed(list(dict.fromkeys(filter(None, shown))) or ['1'])} differ"


def _is_well_formed(guess: Sum) -> bool:
    """Whether each product sums over all the variables that it has of those kept for that."""
    return all(
        v in p.variables
        for p in guess
        for term in (p.guard, *p.factors)
        for v in filter(is_summed, term.free)
    )
