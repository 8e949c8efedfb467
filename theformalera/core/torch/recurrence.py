"""`tfe.scan`: the step is traced once, on a state of which nothing is known."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from theformalera.core.terms import binders, ints, logic, values
from theformalera.core.terms.core import Index, Sort, Term, app, fresh, fresh_name, subterms
from theformalera.core.terms.rewrite import assign, defining, rewriter
from theformalera.core.terms.values import Value
from theformalera.core.torch import session, views
from theformalera.core.torch.array import Array, array, axis_of, lift, put
from theformalera.core.torch.proxy import proxy, unwrapped
from theformalera.core.torch.session import invalid, unsupported


@dataclass(frozen=True)
class _Part:
    """One tensor of the state."""

    name: str
    lanes: Index
    sizes: Index
    first: Value
    after: Value
    """Over `lanes` and the time. It reads the state as the functions that the parts name."""


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, tuple | list) else [] if given is None else [given]


def _like(model: Any, arrays: Sequence[Array]) -> Any:
    tensors = tuple(map(proxy, arrays))
    return tensors if isinstance(model, tuple | list) else tensors[0] if tensors else None


def _arrays(given: Any) -> list[Array]:
    return [lift(unwrapped(x)) for x in _listed(given)]


def _unknown(name: str, x: Array) -> Array:
    return array(x.sizes, x.dtype, lambda index: Value(app(name, index, Sort.REAL)))


def _step_once(
    step: Callable[..., Any], init: Any, state: list[Array], slices: list[Array]
) -> tuple[list[Array], Any, list[Array]]:
    current = session.CURRENT.get()
    given = [proxy(x) for x in slices]
    current.depth, current.scans = current.depth + 1, True
    result = step(_like(init, state), *given)
    current.depth -= 1
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise invalid("the step of a scan must return (state, y)")
    after = _arrays(result[0])
    if len(after) != len(state):
        raise invalid(f"the step of a scan must return a state of {len(state)} tensors")
    for new, old in zip(after, state, strict=True):
        session.require_shape(new.sizes, old.sizes, "the state after a step")
        if new.kind is not Sort.REAL:
            raise unsupported("a scan whose state is not a float tensor")
    return after, result[1], _arrays(result[1])


def scan(step: Callable[..., Any], init: Any, xs: Any, dim: Any, lengths: Any) -> tuple[Any, Any]:
    firsts, sequences = _arrays(init), _arrays(xs)
    if not sequences:
        raise invalid("a scan needs a tensor to run along")
    if any(x.kind is not Sort.REAL for x in firsts):
        raise unsupported("a scan whose state is not a float tensor")
    axes = [axis_of(dim, x.rank) for x in sequences]
    steps = sequences[0].sizes[axes[0]]
    for x, axis in zip(sequences, axes, strict=True):
        session.require_shape(x.sizes, put(x.sizes, axis, steps), "a tensor of the scan")
    time = fresh("t", 0, max(steps.hi, 1))
    names = [fresh_name("state") for _ in firsts]
    state = [_unknown(name, x) for name, x in zip(names, firsts, strict=True)]
    slices = [views.picked(x, axis, time) for x, axis in zip(sequences, axes, strict=True)]

    afters, y, ys = _step_once(step, init, state, slices)
    again, _, ys_again = _step_once(step, init, state, slices)
    if _summary([*afters, *ys]) != _summary([*again, *ys_again]):
        raise unsupported("a step of a scan that depends on more than its arguments")
    if any(time in size.free or not size.names.isdisjoint(names) for x in ys for size in x.sizes):
        raise unsupported("a scan whose y changes shape")

    parts = []
    for name, first, after in zip(names, firsts, afters, strict=True):
        lanes = tuple(fresh("l") for _ in first.sizes)
        parts.append(_Part(name, lanes, first.sizes, first.read(lanes), after.read(lanes)))
        if parts[-1].first.unusable is logic.TRUE:
            raise unsupported("a scan whose first state is not finite")
    history = _History(time, parts, None if lengths is None else _limit(lengths, firsts))
    finals = [history.at(x, steps) for x in state]
    return _like(init, finals), _like(y, [history.stacked(x, dim, steps) for x in ys])


def _summary(arrays: list[Array]) -> list[tuple[Index, Value]]:
    return [(x.sizes, x.read(x.generic())) for x in arrays]


def _limit(lengths: Any, state: list[Array]) -> Callable[[Term], Term]:
    limit = lift(unwrapped(lengths))
    if limit.kind is not Sort.INT or limit.read(limit.generic()).bad is not logic.FALSE:
        raise unsupported("a scan whose lengths may not be integers")
    for x in state:
        session.require_shape(limit.sizes, x.sizes[:1] or (ints.ZERO,), "lengths")
    return lambda row: limit.read((row,)).term


def _is_settled(lane: Term) -> bool:
    """Whether a lane means the same outside the term that reads the state there."""
    return "real" not in lane.names and not any(v.data.startswith("%") for v in lane.free)


class _History:
    """Each part of the state after any number of steps, and when it is `bad`."""

    def __init__(
        self, time: Term, parts: list[_Part], limit: Callable[[Term], Term] | None
    ) -> None:
        self.time, self.parts, self.limit = time, parts, limit
        self.separate = self._separate_axes()
        self.terms: dict[str, Callable[[Term, Index], Term]] = {}
        reads = {p.name: {q.name for q in parts if q.name in p.after.term.names} for p in parts}
        for _ in parts:
            reads = {
                name: set().union({name}, *(reads[n] | {n} for n in r)) for name, r in reads.items()
            }
        # A part comes after those that it reads, and shares a fold with those that read it back.
        for part in sorted(parts, key=lambda p: len(reads[p.name])):
            if part.name not in self.terms:
                self._fold([p for p in parts if reads[p.name] == reads[part.name]])

    def _separate_axes(self) -> int:
        """How many leading axes the step never reads across, such as the batch."""
        count = min((len(p.lanes) for p in self.parts), default=0)
        for part in self.parts:
            for read in subterms(*part.after):
                if read.op == "app" and any(read.data == p.name for p in self.parts):
                    while read.args[:count] != part.lanes[:count]:
                        count -= 1
        while any(p.sizes[:count] != self.parts[0].sizes[:count] for p in self.parts):
            count -= 1
        return count

    def _count(self, time: Term, lanes: Index) -> Term:
        if self.limit is None or not self.separate:
            return time
        return ints.minimum(time, self.limit(lanes[0]))

    def _defined(self, time: Term) -> Callable[[Term], Term]:
        """Put the state after `time` steps in place of the unknown one."""
        return defining({n: lambda lanes, f=f: f(time, lanes) for n, f in self.terms.items()})

    def _fold(self, group: list[_Part]) -> None:
        owner, lanes, sizes = fresh("self"), group[0].lanes, group[0].sizes
        if any(part.sizes != sizes for part in group):
            raise unsupported("a scan whose states differ in shape and depend on each other")
        tags = {p.name: (ints.const(n),) * (len(group) > 1) for n, p in enumerate(group)}
        selector = (fresh("part"),) * (len(group) > 1)

        def previous(term: Term) -> Term:
            own = term.op == "app" and term.data in tags
            return binders.previous(owner, (*tags[term.data], *term.args)) if own else term

        recur = rewriter(previous, lambda term: not term.names.isdisjoint(tags))
        firsts, afters = [], []
        for part in group:
            move = assign(part.lanes, lanes)
            after = move(part.after.term)
            if self.limit is not None and not self.separate:
                running = logic.lt(self.time, self.limit(lanes[0]))
                after = logic.ite(running, after, app(part.name, lanes, Sort.REAL))
            firsts.append(move(part.first.term))
            afters.append(recur(self._defined(self.time)(after)))
        first, after = firsts[-1], afters[-1]
        for n in reversed(range(len(group) - 1)):
            chosen = logic.eq(selector[0], n)
            first, after = logic.ite(chosen, firsts[n], first), logic.ite(chosen, afters[n], after)
        # The fold's operands may mention the time and the lanes, so it binds copies of them.
        bound = tuple(fresh("l") for _ in (self.time, *selector, *lanes))
        first, after = map(assign((self.time, *selector, *lanes), bound), (first, after))
        every = (*(ints.const(len(group)) for _ in selector), *sizes)

        def reader(tag: Index) -> Callable[[Term, Index], Term]:
            return lambda time, at: binders.fold(
                owner, bound[0], bound[1:], every, first, after, (self._count(time, at), *tag, *at)
            )

        self.terms |= {name: reader(tag) for name, tag in tags.items()}

    def bad(self, time: Term, leading: Index) -> Term:
        """Whether the first state, or a step before `time`, is unusable where it could matter."""
        cases = []
        for part in self.parts:
            rest = tuple(fresh("l") for _ in part.lanes[len(leading) :])
            lanes, step = (*leading, *rest), fresh("t")
            move = assign((self.time, *part.lanes), (step, *lanes))
            runs = logic.below(step, time)
            if self.limit is not None:
                runs = logic.all_of(runs, logic.lt(step, self.limit(lanes[0])))
            spoiled = logic.all_of(runs, self._defined(step)(move(part.after.unusable)))
            either = logic.any_of(move(part.first.unusable), binders.exists(step, spoiled))
            inside = logic.inside(rest, part.sizes[len(leading) :])
            cases.append(binders.exists_all(rest, logic.all_of(inside, either)))
        return logic.any_of(*cases)

    def _resolved(self, value: Value, time: Term) -> Value:
        """A value of the step, given the state after `time` steps."""
        value = value.map(assign((self.time,), (time,)))
        names = {part.name for part in self.parts}
        reads = [t for t in subterms(*value) if t.op == "app" and t.data in names]
        leading = reads[0].args[: self.separate] if reads else ()
        while any(read.args[: len(leading)] != leading for read in reads) or not all(
            map(_is_settled, leading)
        ):
            leading = leading[:-1]
        bad = self.bad(time, leading) if reads else logic.FALSE
        value = value.map(self._defined(time))
        return values.tainted(value, bad)

    def at(self, x: Array, time: Term) -> Array:
        return array(x.sizes, x.dtype, lambda index: self._resolved(x.read(index), time))

    def stacked(self, y: Array, dim: Any, steps: Term) -> Array:
        axis = axis_of(dim, y.rank + 1)
        return array(
            (*y.sizes[:axis], steps, *y.sizes[axis:]),
            y.dtype,
            lambda index: self._resolved(y.read(put(index, axis)), index[axis]),
        )
