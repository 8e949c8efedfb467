"""A scan whose step decays the state, adds to it, and adds one read of it along one of its axes:

    state[i] = decay[i] * state[i] + added[i] + write[i] * node * sum(read[x] * state[x] over x)

The delta rule is one, and so are linear attention and SSD, which have no such read. From any
earlier state, it has a closed form in `paths`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from theformalera.core.chunks import products
from theformalera.core.chunks.expansion import Expansion, is_plain
from theformalera.core.chunks.factors import Axis
from theformalera.core.chunks.paths import EARLIER, INNER, LATER, PATHS, Paths
from theformalera.core.chunks.products import DECAY, Product, Refused, Sum, entry
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders
from theformalera.core.terms.core import Index, Term, subterms, var
from theformalera.core.terms.logic import below, iff, le, lt
from theformalera.core.terms.rewrite import assign, opened, rebuild, rewriter

STATE, _BEFORE = "%state", "%before"
"""The first is the scan's state: its indices are a count of steps and a lane."""
TIME, BASE = var("scan.time"), var("scan.base")


@dataclass(frozen=True)
class Recurrence:
    """A fold, apart from where it is read. Its step reads the state as a function of this name."""

    step: Term
    lanes: Index
    sizes: Index
    first: Term
    after: Term

    @staticmethod
    def of(fold: Term, name: str, step: Term, lanes: Index) -> Recurrence:
        owner = var(f"owner of {name}")
        first, after, *rest = opened(fold, (owner, step, *lanes))[1]

        def read(term: Term) -> Term:
            is_own = term.op == "app" and term.data == binders.PREVIOUS and term.args[0] is owner
            return entry(name, *term.args[1:]) if is_own else term

        after = rewriter(read, lambda term: owner in term.free)(after)
        return Recurrence(step, lanes, tuple(rest[: len(lanes)]), first, after)


def count_and_lane(fold: Term) -> tuple[Term, Index]:
    return fold.args[len(fold.data)], fold.args[len(fold.data) + 1 :]


def as_scan(fold: Term) -> Recurrence:
    """Folds of one scan give equal results."""
    lanes = tuple(var(f"scan.lane.{n}") for n in range(len(fold.data) - 2))
    return Recurrence.of(fold, _BEFORE, TIME, lanes)


@dataclass(frozen=True)
class Scan:
    """Its terms speak of the step `TIME`, at the recurrence's lanes."""

    recurrence: Recurrence
    times: frozenset[Axis]
    ends: Index
    """Its parts are right for the steps before each of these, such as a sequence's length."""
    kept: tuple[Term, ...]
    """The running decays up to `TIME`. The parts below are those of the state divided by them."""
    added: Sum
    axis: int = 0
    read: tuple[Term, ...] = ()
    write: tuple[Term, ...] = ()
    paths: Paths = Paths()
    holes: Index = ()
    """The indices that `paths.holes` stand for."""

    def _node(self) -> Sum:
        return (self.paths.node_at(TIME, dict(zip(self.paths.holes, self.holes, strict=True))),)

    def _unread(self) -> Sum:
        """The state at `TIME`, if no step since `BASE` had read it."""
        lanes, undone = self.recurrence.lanes, map(products.reciprocal, self.kept)
        start = products.moved(products.of(entry(STATE, TIME, *lanes), *undone), [TIME], [BASE])
        return start + _since(self.added)

    def readings(self) -> Sum:
        """What the step `TIME` reads. Side condition: `0 <= BASE <= TIME`, within the ends."""
        if not self.read:
            return ()
        lane = self.recurrence.lanes[self.axis]
        read = products.times(products.of(*self.read), self._unread())
        direct = products.summed(read, lane, below(lane, self.paths.size))
        passed = products.moved(products.times(self._node(), direct), [TIME], [EARLIER])
        paths = products.times(products.of(entry(PATHS, TIME, EARLIER, *self.holes)), passed)
        return direct + products.summed(paths, EARLIER, le(BASE, EARLIER), lt(EARLIER, TIME))

    def state(self, readings: Sum) -> Sum:
        """The state at `TIME`, on the same condition."""
        written = products.times(products.times(products.of(*self.write), self._node()), readings)
        return products.times(products.of(*self.kept), self._unread() + _since(written))


def _since(items: Sum) -> Sum:
    """The sum over the steps from `BASE` until `TIME`."""
    step = var("scan.step")
    earlier = products.moved(items, [TIME], [step])
    return products.summed(earlier, step, le(BASE, step), lt(step, TIME))


def scan_in(*terms: Term) -> Scan | None:
    """The first scan of this form that the terms read."""
    folds = (t for t in subterms(*terms) if t.op == "fold")
    return next(filter(None, (_analysed(as_scan(fold)) for fold in folds)), None)


@cache
def _analysed(recurrence: Recurrence) -> Scan | None:
    """The only hypothesis is that the step comes before the ends that its own masks have."""
    masks = (t.args[0] for t in subterms(recurrence.after) if t.op == "ite")
    bounds = (binders.bounds_on(TIME, mask) for mask in masks if is_plain(mask) and mask.names)
    lasts = (last for pair in bounds if pair for last in pair[1])
    ends = tuple(dict.fromkeys(x + 1 for x in lasts if x.free <= {*recurrence.lanes}))
    reads = (t for t in subterms(recurrence.after) if t.op == "app")
    times = frozenset((t.data, n) for t in reads for n, i in enumerate(t.args) if i is TIME)
    before = {_BEFORE: lambda index: products.of(entry(_BEFORE, *index))}
    try:
        expand = Expansion(Context(lt(TIME, end) for end in ends), times, before)
        return _parts(recurrence, times, ends, expand.tidy(expand(recurrence.after)))
    except Refused:
        return None


def _parts(recurrence: Recurrence, times: frozenset[Axis], ends: Index, step: Sum) -> Scan:
    linear = sorted((p for p in step if p.named(_BEFORE)), key=lambda p: p.depth)
    forms = [(p.depth, len(p.named(_BEFORE)), p.constants) for p in linear]
    if forms not in ([(0, 1, ())], [(0, 1, ()), (1, 1, ())]):
        raise Refused
    own, *mixed = linear
    rising = (f for f in own.factors if f.data.startswith(DECAY))
    kept = tuple(entry(f.data, TIME, *f.args[1:]) for f in rising)
    bare = own._replace(factors=products.cancelled((*own.factors, *kept, *_undone(kept))))
    is_steady = all(TIME not in i.free for f in kept for i in f.args[1:])
    if bare != Product((entry(_BEFORE, *recurrence.lanes),)) or not is_steady:
        raise Refused
    added = products.times(tuple(p for p in step if p not in linear), products.of(*_undone(kept)))
    scan = Scan(recurrence, times, ends, kept, added)
    return _reading(scan, *mixed) if mixed else scan


def _undone(kept: tuple[Term, ...]) -> tuple[Term, ...]:
    """What divides by the running decays once the step is taken."""
    return tuple(products.reciprocal(entry(f.data, TIME + 1, *f.args[1:])) for f in kept)


def _reading(scan: Scan, mixed: Product) -> Scan:
    """Side conditions: it reads one whole axis, and no factor ties an entry read to one written."""
    recurrence, lanes, kept = scan.recurrence, scan.recurrence.lanes, scan.kept
    (x,), (before,) = mixed.variables, mixed.named(_BEFORE)
    axes = [n for n, i in enumerate(before.args) if i is not lanes[n]]
    if len(axes) != 1 or before.args[axes[0]] is not x:
        raise Refused
    lane, size = lanes[axes[0]], recurrence.sizes[axes[0]]
    there = map(assign((lane,), (x,)), kept)
    rest = products.cancelled(
        (*(f for f in mixed.factors if f is not before), *there, *_undone(kept))
    )
    read, write = (tuple(f for f in rest if v in f.free) for v in (x, lane))
    node = tuple(f for f in rest if f.free.isdisjoint((x, lane)))
    is_whole = Context().proves(iff(mixed.guard, below(x, size)))
    if not (is_whole and read and write and set(read).isdisjoint(write)):
        raise Refused
    if any(lane in end.free for end in scan.ends):
        raise Refused

    holes: dict[Term, Term] = {}

    def patterns(factors: tuple[Term, ...], time: Term) -> Iterator[Term]:
        def pattern(i: Term) -> Term:
            if i.free.isdisjoint((TIME, x, lane)):
                return holes.setdefault(i, var(f"path.hole.{len(holes)}"))
            if i is x or i is lane or (i - TIME).op == "const":
                return assign((TIME, x, lane), (time, INNER, INNER))(i)
            raise Refused

        return (rebuild(f, tuple(map(pattern, f.args))) for f in factors)

    edge = (*patterns(read, LATER), *patterns(write, EARLIER))
    if not {LATER, EARLIER} <= frozenset().union(*(f.free for f in edge)):
        raise Refused
    paths = Paths(edge, size, Product(tuple(patterns(node, LATER)), scale=mixed.scale))
    meaning = {hole: i for i, hole in holes.items()}
    read = tuple(map(assign((x,), (lane,)), read))
    indices = tuple(meaning[hole] for hole in paths.holes)
    return replace(scan, axis=axes[0], read=read, write=write, paths=paths, holes=indices)
