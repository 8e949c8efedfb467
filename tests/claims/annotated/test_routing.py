"""`sorted_by_expert`: its guard takes just the tables that its proof covers."""

import itertools
from pathlib import Path

import pytest
import torch
from launch_support import load, made

from theformalera.claims.functions import signature
from theformalera.results import Settings, Verdict
from theformalera.run.decision import verify
from theformalera.run.functions.decision import verify_function
from theformalera.run.functions.survey import Survey
from theformalera.tools.guards.call_jobs import build_case
from theformalera.tools.guards.module import render_guards

NODE = """
declare("routed", inputs={"x": "fp32[T]", "ids": "i32[T]"}, outputs={"y": "fp32[T]"},
        dims={"T": (1, 4), "E": (1, 3)}, requires=[%s])
"""
LAYOUT = "layout={'table': L.sorted_by_expert('ids', 'E', 2, owners='owners', used='used')}"
LAUNCHER = (Path(__file__).parents[3] / "cases/functions/moe_sorted_table.py").read_text()


def routed(parameters, given=LAYOUT, requires="'0 <= ids < E'", body="pass"):
    return made("routed", parameters, given, before=NODE % requires, grid="(1,)", body=body)


def tables_for(ids):
    """Every right table for two experts and blocks of two, as far as it is used."""
    groups = [[r for r, e in enumerate(ids) if e == expert] for expert in range(2)]
    for orders in itertools.product(*map(itertools.permutations, groups)):
        padded = [[*order, *[len(ids)] * (len(order) % 2)] for order in orders]
        owners = [e for e, slots in enumerate(padded) for _ in slots[::2]]
        yield (*padded[0], *padded[1]), tuple(owners)


@pytest.mark.parametrize("has_ids", [True, False])
def test_the_guard_takes_just_the_right_tables(has_ids):
    guards = routed("x, y, table, owners, used, E" + ", ids" * has_ids).guards(full=True)
    ids, x = (1, 0, 1), torch.zeros(3)
    every = [ids] if has_ids else itertools.product(range(2), repeat=3)
    right = {table for choice in every for table in tables_for(choice)}
    entries, taken = [1, 3, 2, 0, 9, 0, 1, 9, 4], 0
    for a, b, i, j in itertools.product(range(9), range(9), range(-1, 5), range(4)):
        changed = list(entries)
        changed[b], changed[a] = j, i
        table, owners, (used,) = changed[:5], changed[5:8], changed[8:]
        given = [torch.tensor(t, dtype=torch.int32) for t in (table, owners, [used], ids)]
        try:
            guards.check_k((1,), x, x.clone(), *given[:3], 2, *given[3:] * has_ids)
            passes = True
        except guards.AssumptionViolated:
            passes = False
        assert passes == (used >= 0 and (tuple(table[:used]), tuple(owners[: used // 2])) in right)
        taken += passes
    assert taken


def test_a_functions_guard_checks_its_tables():
    loaded = load(LAUNCHER)
    (claim,), names = loaded.annotations, {"__name__": "routing_guards"}
    case = build_case(Survey(claim, signature.read(claim, None)), {}, "k.py:1", "0")
    exec(render_guards([], calls=[case]), names)
    names.update(ENABLED=True, FULL=True)
    x, w, gate = torch.zeros(1, 4), torch.zeros(1, 4, 32), torch.zeros(1, 2)

    def call(*routes):
        lists = [[0, 0]], [*routes, *[2] * 15], [0, 7], [16]
        ids, *tables = (torch.tensor(t, dtype=torch.int32) for t in lists)
        names["require_proved"](loaded.module.experts, x, w, ids, gate, *tables)

    call(1, 0)
    with pytest.raises(names["AssumptionViolated"], match="routes is sorted by expert"):
        call(1, 1)


def test_a_caller_cannot_rest_on_the_claim_with_other_tables():
    caller = """
@tfe.matches(
    reference,
    inputs={"x": "fp32[2, 4]", "w": "fp32[1, 4, 32]", "ids": "i32[2, 2]", "gate": "fp32[2, 2]"},
    requires=["ids == 0"],
    assume=["contiguous(x)", "contiguous(w)", "contiguous(gate)"],
)
def caller(x, w, ids, gate):
    return experts(x, w, ids, gate, ids.new_zeros(19), ids.new_zeros(2), ids.new_zeros(1))
"""
    result = verify_function(load(LAUNCHER + caller).annotations[1], None, Settings()).result
    assert result.verdict is Verdict.FAILED


@pytest.mark.parametrize(
    ("old", "new", "field", "text"),
    [
        ("'ids'", "'x'", "layout.table.ids", "expected an integer input"),
        ("'owners'", "'used'", "layout.table", "three different"),
        ("'owners'", "'owner'", "layout.table", "no parameter 'owner'"),
        ("'E'", "'Q'", "layout.table.experts", "Q"),
        (" 2,", " 0,", "layout.table.block", "at least 1"),
        ("layout=", "bind={'used': 'ids'}, layout=", "bind.used", "leave it out of bind"),
    ],
)
def test_a_mistake_is_named(old, new, field, text):
    error = routed("x, y, table, owners, used", LAYOUT.replace(old, new)).problems()[0]
    assert error.field == field and text in error.message


def test_ids_must_name_experts():
    kernel = routed("x, y, table, owners, used", requires="'-1 <= ids < E'", body="tl.load(used)")
    result = verify(kernel.annotations[0], "t@1:routed", kernel.node(), Settings())
    assert "'0 <= ids < E' in requires" in result.message
