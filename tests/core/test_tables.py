"""A named table has torch's entries, and each fact about its functions holds by brute force."""

from functools import cache, partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from launch_support import load

from theformalera.claims.annotated import entries
from theformalera.core.algebra.tables.integers import has_table
from theformalera.core.algebra.tables.naming import Tables
from theformalera.core.algebra.tables.shapes import STEP, holes
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import ordered, var
from theformalera.core.terms.evaluate import evaluate, evaluate_value
from theformalera.core.terms.logic import lt
from theformalera.core.torch.trace import trace_function
from theformalera.results import Settings
from theformalera.run.functions.decision import verify_function

T, E = var("T", 1, 64), var("E", 1, 8)
IDS = Tensor("ids", Role.INPUT, "i64", (T, ints.const(2)), bounds=(0, 7))
FAR, POINTS = 16, 200


def counts(ids, E):
    return torch.bincount(ids.flatten(), minlength=E)


def padded(ids, T, E):
    spare = -counts(ids, E) % 4
    expert, order = ids.flatten().sort(stable=True)
    place = torch.arange(2 * T) + (spare.cumsum(0) - spare)[expert]
    return torch.full((2 * T + 3 * E,), -1).scatter(0, place, order)


def owners(ids, T, E):
    tiles = torch.ceil(counts(ids, E) / 4).long()
    return torch.searchsorted(tiles.cumsum(0), torch.arange(2 * T), right=True)


def by_two_dims(ids, T, E):
    hot = F.one_hot(ids, E)
    rank = (hot.flatten(0, 1).cumsum(0).view(T, 2, E) * hot).sum(2)
    table = torch.zeros(2 * T, dtype=torch.int64)
    table[hot.sum((0, 1)).cumsum(0)[ids] - rank] = torch.arange(2 * T).view(T, 2)
    return table


def repeated(ids, T, E):
    return torch.repeat_interleave(counts(ids, E), output_size=2 * T)


HOSTS = {
    "padded": (padded, 2 * T + 3 * E),
    "owners": (owners, 2 * T),
    "by two dims": (by_two_dims, 2 * T),
    "repeated": (repeated, 2 * T),
    "inverse": (lambda ids: ids.flatten().argsort(descending=True, stable=True).argsort(), 2 * T),
    "starts": (lambda ids, E: torch.searchsorted(ids.flatten().sort()[0], torch.arange(E)), E),
    "later": (lambda ids, E: (ids[:, 0] - ids[:, 1] >= torch.arange(E)[:, None] - 2).sum(1), E),
    "across rows": (lambda ids: (ids.sort(1).values.sum(0) ** 2).sum()[None], ints.ONE),
    "signed": (lambda ids: (ids[:, 0] - ids[:, 1]).cumsum(0), T),
}


def meanings(tables, sizes, ids):
    """Each named function, worked out from what it stands for."""
    known = {"ids": lambda t, j: ids[t % len(ids), j % 2]}

    def at(shape, step, *given):
        bound = {hole.data: x for hole, x in zip(holes(len(given)), given, strict=True)}
        return evaluate(shape, {**sizes, **bound, STEP.data: step}, known)

    def items(shape, count, given):
        return np.broadcast_to(at(shape, np.arange(max(count, 0)), *given), max(count, 0))

    def segment(shape, x, *given):
        return np.argmax(x < items(shape, 2 * FAR, given).cumsum())

    def source(placement, x, *given):
        places = items(placement.shape, at(placement.count, 0), given).tolist()
        return places.index(x) if x in places else -1

    def order(shapes, inverse, k, *given):
        count = at(shapes[0], 0, *given)
        found = np.argsort(items(shapes[1], count, given), kind="stable")
        return (found.argsort() if inverse else found)[np.clip(k, 0, count - 1)]

    def define(name, function, *first):
        known[name] = np.vectorize(cache(partial(function, *first)), otypes=[np.int64])

    for name, total in tables._totals.by_name.items():
        define(name, lambda shape, k, *given: items(shape, k, given).sum(), total.shape)
        define(f"{name} segment", segment, total.shape)
    for placement in filter(None, tables._placements.values()):
        define(placement.name, at, placement.shape)
        define(f"{placement.name} source", source, placement)
    for (shapes, _), row in tables._orders.items():
        define(row.name, order, shapes, False)
        define(f"{row.name} rank", order, shapes, True)
    return known


@pytest.mark.parametrize("name", HOSTS)
def test_a_named_table_is_torchs_and_its_facts_hold(name):
    (host, size), rng = HOSTS[name], np.random.default_rng(0)
    context = Context((), [entries.for_each(IDS, lambda entry, _: lt(entry, E))])
    tables, table = Tables(context, frozenset((T, E)), lambda term: True), (size,)
    result = Tensor("table", Role.DERIVED, "i64", table)
    traced = trace_function(host, {"ids": IDS, "T": T, "E": E}, [result], (), context.axioms)
    value = tables.formula(traced.outputs["table"], table)((var("i"),))
    assert not has_table(value.term) and value.bad.op == "const"
    for sizes in ({"T": 1, "E": 3}, {"T": 6, "E": 4}):
        ids = rng.integers(sizes["E"], size=(sizes["T"], 2))
        given = {"ids": torch.from_numpy(ids), **sizes}
        wanted = host(*(given[n] for n in host.__code__.co_varnames[: host.__code__.co_argcount]))
        known = meanings(tables, sizes, ids)
        found = evaluate_value(value, {**sizes, "i": np.arange(len(wanted))}, known)
        assert found.ravel().tolist() == wanted.tolist()
        for axiom in context.axioms:
            free = [v for v in ordered(axiom.body.free) if v.data not in sizes]
            reach = rng.choice([3, 6, FAR], POINTS)
            points = {v.data: rng.integers(-2, reach) for v in free}
            for hole, other in zip(holes(3), holes(3, "other"), strict=True):
                if hole.data in points:
                    points[hole.data] *= rng.choice([-1, 1], POINTS)
                    points[other.data] = points[hole.data]
            assert evaluate(axiom.body, {**sizes, **points}, known).all(), axiom


def test_a_floor_between_two_sums_stays():
    def host(ids):
        return (ids / 2).sum(1).floor().sum().long()[None]

    tables = Tables(Context(), frozenset((T,)), lambda term: True)
    result = Tensor("table", Role.DERIVED, "i64", (ints.ONE,))
    formula = trace_function(host, {"ids": IDS}, [result], (), ()).outputs["table"]
    value, ids = tables.formula(formula, result.shape)((ints.ZERO,)), np.array([[0, 1], [2, 1]])
    assert evaluate_value(value, {"T": 2}, meanings(tables, {"T": 2}, ids)) == 1


@pytest.mark.parametrize("check", ["pass", "assert x.data_ptr() % 16 == 0"])
def test_a_hint_on_a_pointer_from_a_table_needs_its_alignment(check):
    (claim,) = load(f"""
        import torch

        @triton.jit
        def first(Table, Y):
            X = tl.multiple_of(tl.load(Table).to(tl.pointer_type(tl.float32)), 16)
            tl.store(Y, tl.load(X))

        @tfe.matches(lambda x: x.clone(), inputs={{"x": "fp32[1]"}})
        def copy(x):
            {check}
            y = torch.empty_like(x)
            first[(1,)](torch.tensor([x.data_ptr()], device=x.device), y)
            return y
    """).annotations
    result = verify_function(claim, None, Settings()).result
    assert "asserts its alignment" in result.message if check == "pass" else result.reason is None
