"""Dots, reductions and scans. A combiner is known by what it computes, never by its name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from theformalera.core.algebra.equality import equal
from theformalera.core.algebra.merges import merged
from theformalera.core.chunks import names
from theformalera.core.execute import precision
from theformalera.core.execute.machine import Machine, garbage, handles
from theformalera.core.loops.closing import summarise
from theformalera.core.loops.summary import Prefix, State
from theformalera.core.solver.context import Context
from theformalera.core.terms import bits, ints, logic, ranks, reals, values
from theformalera.core.terms.core import Index, Sort, Term, fresh, var
from theformalera.core.terms.logic import FALSE, all_of, any_of, iff, implies, not_
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, flatten, lanes, signed, sort_of
from theformalera.core.triton import scaled
from theformalera.core.triton.ir import DESCENDING, Op, Type

_Combiner = Callable[[Value, Value], Value]
_KINDS: dict[Sort, dict[str, _Combiner]] = {
    Sort.REAL: {"sum": values.add, "max": values.maximum, "min": values.minimum},
    Sort.BOOL: {"any": values.either, "all": values.both},
    Sort.INT: {
        "sum": lambda a, b: values.strict(ints.add, a, b),
        "max": lambda a, b: values.strict(ints.maximum, a, b),
        "min": lambda a, b: values.strict(ints.minimum, a, b),
    },
}


def _operand(tile: Tile, kind: Type) -> Tile:
    """An integer is reduced in its signed view, which is what a combiner is tested on."""
    return Tile(signed(tile, kind.bits), tile.shape) if sort_of(kind) is Sort.INT else tile


@handles("tt.dot")
def dot(machine: Machine, op: Op, a: Tile, b: Tile, accumulator: Tile) -> Value:
    precision.check_dot(machine, op)
    *batch, row, column = lanes(accumulator.shape)
    left, right = _operand(a, op.operand_types[0]), _operand(b, op.operand_types[1])
    left, right = (x.holding(names.named(machine.context, x.value)) for x in (left, right))

    def product(k: Term) -> Value:
        x, y = left.at((*batch, row, k)), right.at((*batch, k, column))
        return values.mul(x, y) if x.term.sort is Sort.REAL else values.strict(ints.mul, x, y)

    total = names.named(machine.context, values.reduce("sum", ints.const(a.shape[-1]), product))
    return _KINDS[total.term.sort]["sum"](accumulator.value, total)


@handles("tt.dot_scaled")
def dot_scaled(machine: Machine, op: Op, *tiles: Tile) -> Value:
    *batch, row, column = lanes(tiles[2].shape)
    sides = scaled.sides(op)
    depth = tiles[0].shape[-1] * (2 if sides[0].packed == -1 else 1)

    def factor(n: int, outer: Term, k: Term) -> Value:
        side, index = sides[n], [*batch, *((k, outer) if n else (outer, k))]
        if side.packed is None:
            x = tiles[n].at(tuple(index))
        else:
            index[side.packed], half = index[side.packed] // 2, index[side.packed] % 2
            byte = tiles[n].at(tuple(index))
            code = logic.ite(logic.eq(half, 0), byte.term % 16, byte.term % 256 // 16)
            x = Value(bits.from_table(code, scaled.E2M1), byte.bad)
        if side.scale is None:
            return x
        scales = tiles[side.scale]
        scale = scales.at((*batch, outer, k // (depth // scales.shape[-1])))
        if scale.term.sort is Sort.INT:  # e8m0, whose last byte is NaN
            byte = scale._replace(term=scale.term % 256)
            nan = logic.eq(byte.term, 255)
            scale = Value(bits.power_of_two(byte.term - 127), any_of(byte.bad, nan))
        return values.mul(x, scale)

    total = values.reduce(
        "sum", ints.const(depth), lambda k: values.mul(factor(0, row, k), factor(1, column, k))
    )
    return values.add(tiles[2].value, total)


@handles("tt.histogram")
def histogram(machine: Machine, op: Op, tile: Tile, *mask: Tile) -> Value:
    """Side condition: each counted value has a bin. Triton does not say what becomes of others."""
    shape, given = op.result_types[0].shape, _operand(tile, op.operand_types[0])

    def counts(i: Term) -> Value:
        x = given.at((i,))
        hit = Value(logic.eq(x.term, lanes(shape)[0]), x.bad)
        hit = values.tainted(hit, not_(logic.below(x.term, shape[0])))
        return values.select(mask[0].at((i,)), hit, Value(FALSE)) if mask else hit

    return values.to_int(values.reduce("sum", ints.const(tile.shape[0]), counts))


def in_order(op: Op, tile: Tile) -> Tile:
    """`tl.sort` and `tl.topk`, whose network is trusted to do what Triton says."""
    shape, descending = op.result_types[0].shape, op.attributes[DESCENDING]
    (*row, rank), given = lanes(shape), _operand(tile, op.operand_types[0])
    ranking = ranks.Ranking(
        ints.const(tile.shape[-1]), lambda i: ranks.key(given.at((*row, i)), descending), shape[-1]
    )
    return Tile(ranks.of_key(ranking.value(rank), descending, given.term), shape, wide=tile.wide)


def _sample(name: str, kind: Type, infinite: bool) -> Value:
    sort = sort_of(kind)
    if sort is Sort.INT:
        return Value(var(name, -(2 ** (kind.bits - 1)), 2 ** (kind.bits - 1) - 1))
    if sort is Sort.BOOL or not infinite:
        return Value(var(name, sort=sort))
    low, high = (var(f"{name}.{side}", sort=Sort.BOOL) for side in ("low", "high"))
    return Value(var(name, sort=sort), FALSE, low, all_of(high, not_(low)))


def _combine(machine: Machine, op: Op, left: list[Value], right: list[Value]) -> list[Value]:
    """Run the combiner. One that touches memory or promises anything is refused."""
    before = len(machine.ledger.conditions), len(machine.memory.accesses)
    results = machine.run(op.regions[0], [Tile(value) for value in (*left, *right)])
    if before != (len(machine.ledger.conditions), len(machine.memory.accesses)):
        raise machine.unsupported("a combiner with side effects")
    return [flatten(result)[0].value for result in results]


def _agrees(got: Value, wanted: Value) -> bool:
    """Whether a combiner's result is the wanted one wherever that is not NaN."""
    if got[:4] == wanted[:4]:
        return True
    sort = got.term.sort
    same = (iff if sort is Sort.BOOL else logic.eq if sort is Sort.INT else reals.eq)(
        got.term, wanted.term
    )
    flags = all_of(iff(got.minus_inf, wanted.minus_inf), iff(got.plus_inf, wanted.plus_inf))
    goal = all_of(not_(got.bad), flags, any_of(wanted.infinite, same))
    return Context().proves(implies(not_(wanted.bad), goal))


def _samples(op: Op, infinite: bool) -> list[list[Value]]:
    kinds = op.operand_types
    return [
        [_sample(f"{side}.{n}", kind, infinite) for n, kind in enumerate(kinds)] for side in "abc"
    ]


def _kinds(machine: Machine, op: Op) -> list[str | None]:
    """For each result: `sum`, `max`, `min`, `any` or `all`, or `first.<n>`, or None.

    `first.<n>` is the least of this operand among the lanes where operand `n` is at its extreme.
    """
    left, right, _ = _samples(op, infinite=True)
    results = _combine(machine, op, left, right)
    kinds: list[str | None] = []
    for a, b, got in zip(left, right, results, strict=True):
        wanted = {kind: known(a, b) for kind, known in _KINDS[a.term.sort].items()}
        likely = sorted(wanted, key=lambda kind: wanted[kind].term is not got.term)
        kinds.append(next((kind for kind in likely if _agrees(got, wanted[kind])), None))
    for n, kind in enumerate(kinds):
        for m, (i, j, got) in enumerate(zip(left, right, results, strict=True)):
            if kind in ("max", "min") and kinds[m] is None and i.term.sort is Sort.INT:
                a, b = (
                    values.to_real(side[n])
                    for side in ((left, right) if kind == "max" else (right, left))
                )
                tie = values.strict(ints.minimum, i, j)
                wanted_index = values.select(
                    values.less(b, a), i, values.select(values.less(a, b), j, tie)
                )
                kinds[m] = f"first.{n}" if _agrees(got, wanted_index) else None
    return kinds


def _combined(
    machine: Machine,
    op: Op,
    tiles: tuple[Tile, ...],
    index: Callable[[Term], Index],
    guard: Callable[[Term], Term],
) -> list[Value] | None:
    """Combine the lanes `index(i)` for which `guard(i)` holds, if the combiner is a known one."""
    assert machine.visit is not None
    kinds = machine.visit.kinds = _kinds(machine, op)
    reals_only = all(kind.is_float for kind in op.operand_types)
    if None in kinds and not (reals_only and any(kinds)):
        return None
    size = tiles[0].shape[op.attributes["axis"]]
    single = size == 1
    i = ints.ZERO if single else fresh("i")
    items = [
        _operand(tile, kind).at(index(i))
        for tile, kind in zip(tiles, op.operand_types, strict=True)
    ]
    if single:
        return items
    if None in kinds:
        return merged(partial(_combine, machine, op), kinds, i, guard(i), items)
    results = {
        n: values.combine(kind, i, guard(i), items[n])
        for n, kind in enumerate(kinds)
        if kind and "." not in kind
    }
    for n, kind in enumerate(kinds):
        if kind == "sum" and op.operand_types[n].is_float:
            precision.check_accumulator(machine, op.operand_types[n])
            precision.check_summand(machine, items[n].term)
        elif kind and "." in kind:
            key = int(kind.partition(".")[2])
            best = values.equal(values.to_real(items[key]), values.to_real(results[key]))
            first = values.combine("min", i, all_of(guard(i), best.term), items[n])
            results[n] = values.tainted(first, any_of(results[key].bad, results[key].soft))
    # A combiner may mix its operands, so garbage in one can reach the others.
    bad = any_of(*(result.bad for result in results.values()))
    return [
        _bounded(values.tainted(results[n], bad), tiles[n].term, size if kinds[n] == "sum" else 1)
        for n in range(len(kinds))
    ]


def _bounded(result: Value, item: Term, count: int) -> Value:
    """Give an integer result the interval that `count` of the tile's own lanes can add up to."""
    if result.term.op != "floor" or item.sort is not Sort.INT:
        return result
    return result._replace(
        term=reals.floor(result.term.args[0], *ints.times((0, count), (item.lo, item.hi)))
    )


def _as_wide(tiles: tuple[Tile, ...], results: list[Value], op: Op) -> list[Tile]:
    kinds = op.result_types
    return [Tile(r, k.shape, wide=t.wide) for t, r, k in zip(tiles, results, kinds, strict=True)]


@handles("tt.reduce")
def reduce(machine: Machine, op: Op, *tiles: Tile) -> list[Tile] | list[Value]:
    axis, rest = op.attributes["axis"], lanes(op.result_types[0].shape)
    size = tiles[0].shape[axis]

    def index(i: Term) -> Index:
        return (*rest[:axis], i, *rest[axis:])

    results = _combined(machine, op, tiles, index, lambda i: logic.below(i, size))
    if results is None and size == 2:
        results = _pair(machine, op, tiles, index)
    if results is None:
        results = _in_sequence(
            machine, op, tiles, op.result_types[0].shape, index, ints.const(size - 1), True
        )
    if results is None:
        machine.give_up("a reduction with this combiner")
        return garbage(op)
    return _as_wide(tiles, results, op)


def _pair(
    machine: Machine, op: Op, tiles: tuple[Tile, ...], index: Callable[[Term], Index]
) -> list[Value] | None:
    """Reduce two lanes, if their order does not matter."""
    a, b = ([tile.at(index(ints.const(n))) for tile in tiles] for n in range(2))
    forward = _combine(machine, op, a, b)
    return forward if forward == _combine(machine, op, b, a) else None


@handles("tt.scan")
def scan(machine: Machine, op: Op, *tiles: Tile) -> list[Tile] | list[Value]:
    axis, shape = op.attributes["axis"], tiles[0].shape
    own = lanes(shape)

    def position(n: Term) -> Term:
        return shape[axis] - 1 - n if op.attributes["reverse"] else n

    def index(i: Term) -> Index:
        return (*own[:axis], i, *own[axis + 1 :])

    def so_far(i: Term) -> Term:
        return all_of(logic.le(0, position(i)), logic.le(position(i), position(own[axis])))

    results = _combined(machine, op, tiles, index, so_far)
    if results is None:
        last = position(own[axis])
        results = _in_sequence(machine, op, tiles, shape, lambda n: index(position(n)), last, False)
    if results is None:
        machine.give_up("a scan with this combiner")
        return garbage(op)
    return _as_wide(tiles, results, op)


def _in_sequence(
    machine: Machine,
    op: Op,
    tiles: tuple[Tile, ...],
    shape: tuple[int, ...],
    index: Callable[[Term], Index],
    last: Term,
    any_order: bool,
) -> list[Value] | None:
    """Combine lanes `0..last` one after another, starting from an identity.

    Side conditions: the combiner is defined everywhere, is associative, has an identity made of
    zeros and ones, and commutes if the lanes may come in any order.
    """
    if not all(kind.is_float for kind in op.operand_types) or len(tiles) > 4:
        return None
    a, b, c = _samples(op, infinite=False)

    def join(x: list[Value], y: list[Value]) -> list[Value]:
        return _combine(machine, op, x, y)

    def alike(xs: list[Value], ys: list[Value]) -> bool:
        pairs = list(zip(xs, ys, strict=True))
        defined = all(x.unusable is FALSE and y.unusable is FALSE for x, y in pairs)
        return defined and all(equal(Context(), x.term, y.term) for x, y in pairs)

    if not alike(join(join(a, b), c), join(a, join(b, c))) or (
        any_order and not alike(join(a, b), join(b, a))
    ):
        return None
    starts = (
        [values.real(ones >> n & 1) for n in range(len(tiles))] for ones in range(2 ** len(tiles))
    )
    start = next((s for s in starts if alike(join(s, a), a)), None)
    if start is None:
        return None

    def items(n: Term) -> list[Value]:
        found = (tile.at(index(n)) for tile in tiles)
        return [Value(item.term, item.unusable) for item in found]

    step = fresh("k", 0, max(last.hi, 1))
    states = [State(Tile(value, shape)) for value in start]
    nexts = join([state.current.value for state in states], items(step))
    summary = summarise(
        machine.context,
        (*machine.counters, step),
        states,
        nexts,
        machine.memory.guesses.recurrences,
    )
    return join(summary.at(Prefix.of(last)), items(last))
