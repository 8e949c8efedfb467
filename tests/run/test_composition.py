"""A function's proof from the claims of the functions that it calls, and each call that is refused.

Every callee here is wrong just outside its claim, or the caller is told why the claim was not used.
"""

import importlib.util
import itertools
import subprocess
import sys
import textwrap

import pytest
import torch

from theformalera.annotation import RECORDED
from theformalera.project.claims import ClaimId
from theformalera.project.files import project_without_files
from theformalera.project.subject import Subject
from theformalera.results import Reason, Verdict
from theformalera.run import jobs
from theformalera.run.functions.resting import verify_resting
from theformalera.tools.guards.call_jobs import function_case
from theformalera.tools.guards.module import render_guards

_SERIAL = itertools.count()
CALLEES = """
import torch
import triton
import triton.language as tl

import theformalera as tfe

ROWS = {"dims": {"M": (1, 64), "N": 8}, "assume": ["contiguous(x)"]}
X = {"x": "fp32[M, N]"}
SETTINGS = {"factor": 2.0}


@triton.jit
def affine(X, Y, a, b):
    at = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(Y + at, tl.load(X + at) * a + b)


def launched(x, a, b=0.0, y=None):
    y = torch.empty_like(x) if y is None else y
    affine[(x.shape[0],)](x, y, a, b)
    return y


@tfe.matches(lambda x: 2 * x, inputs=X, **ROWS)
def double(x, extra=0.0):
    return launched(x, SETTINGS["factor"], extra)


@tfe.matches(lambda x: x + 1, inputs=X, **ROWS)
def increment(x):
    return launched(x, 1.0, 1.0)


@tfe.matches(lambda x: 3 * x, inputs=X, overwrites=["x"], **ROWS)
def triple_in_scratch(x):
    return launched(launched(x, 3.0, y=x), 1.0)


@triton.jit
def subtract_kernel(X, Y, Z):
    at = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(Z + at, tl.load(X + at) - tl.load(Y + at))


PAIR = {"dims": ROWS["dims"], "inputs": {**X, "y": "fp32[M, N]"}}
PAIR["assume"] = ["contiguous(x)", "contiguous(y)"]


@tfe.matches(lambda x, y: x - y, **PAIR)
def subtract(x, y):
    z = torch.empty_like(x)
    subtract_kernel[(x.shape[0],)](x, y, z)
    return z


@tfe.matches(lambda x, y: x.mul_(2).sub_(y), **PAIR)
def double_then_subtract_(x, y):
    subtract_kernel[(x.shape[0],)](launched(x, 2.0, y=x), y, x)
    return x


@tfe.matches(lambda x: x.abs(), inputs=X, requires=["x >= 0"], **ROWS)
def size_of_positive(x):
    return launched(x, 1.0)


@tfe.matches(lambda x, a: x * abs(a), inputs={**X, "a": "fp32"}, requires=["a > 0"], **ROWS)
def scale(x, a):
    return launched(x, a)


@tfe.matches(lambda x: 2 * x, inputs=X, **ROWS)
def double_few(x):
    assert x.shape[0] <= 32
    return launched(x, 2.0)


@tfe.matches(lambda x: torch.where(x < 0, x.sqrt(), x), inputs=X, **ROWS)
def nan_if_negative(x):
    return launched(x, 1.0)


@tfe.matches(lambda x: 2 * x, inputs=X, **ROWS)
def double_when_training(x):
    return launched(x, 2.0) if torch.is_grad_enabled() else launched(x, 4.0)


@tfe.matches(lambda x: 2 * x, inputs=X, **ROWS)
def wrong_when_long(x):
    return launched(x, 2.0 if x.shape[0] < 40 else 2.5)


@triton.jit
def strided_kernel(X, Y, stride):
    row, cols = tl.program_id(0), tl.arange(0, 8)
    tl.store(Y + row * 8 + cols, 2 * tl.load(X + row * stride + cols))


@tfe.matches(lambda x: 2 * x, inputs=X, dims=ROWS["dims"], assume=["stride(x, 1) == 1"])
def double_strided(x):
    y = x.new_empty(x.shape)
    strided_kernel[(x.shape[0],)](x, y, x.stride(0))
    return y


@triton.jit
def position_kernel(X, Y, Cu):
    s, b, d = tl.program_id(0), tl.program_id(1), tl.arange(0, 8)
    token = tl.load(Cu + b) + s
    if token < tl.load(Cu + b + 1):
        tl.store(Y + token * 8 + d, tl.load(X + token * 8 + d) + s)


def positioned(x, longest=None):
    return x + torch.arange(x.shape[1], device=x.device)[:, None]


PACKED = tfe.layout.ragged("cu")
RAGGED = {
    "inputs": {"x": "fp32[B, S, 8]", "cu": "i32[B + 1]", "longest": "S"},
    "dims": {"B": (1, 4), "S": (1, 16)},
    "lengths": {"S": "lengths"},
    "layout": {"x": PACKED, "result": PACKED},
    "assume": ["contiguous(x)", "contiguous(cu)"],
}


@tfe.matches(positioned, **RAGGED)
def add_position(x, cu, longest):
    y = torch.empty_like(x)
    position_kernel[(longest, cu.shape[0] - 1)](x, y, cu)
    return y


@triton.jit
def row_kernel(X, Y):
    at = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(Y + at, tl.load(X + at) + tl.program_id(0))


@tfe.matches(lambda x: x + torch.arange(len(x), device=x.device)[:, None], inputs=X, **ROWS)
def add_row(x):
    y = torch.empty_like(x)
    row_kernel[(x.shape[0],)](x, y)
    return y


@triton.jit
def bump_kernel(Pool, Slots, Y):
    slot, d = tl.load(Slots + tl.program_id(0)).to(tl.int64), tl.arange(0, 8)
    if slot >= 0:
        old = tl.load(Pool + slot * 8 + d)
        tl.store(Y + tl.program_id(0) * 8 + d, old)
        tl.debug_barrier()
        tl.store(Pool + slot * 8 + d, old + 1)


def bumped(pool):
    old = pool.clone()
    pool.add_(1)
    return old


def pooled(pad=None, table="slots"):
    return {
        "inputs": {"pool": "fp32[B, 8]", "slots": "i32[B]"},
        "dims": {"B": (1, 8)},
        "layout": {"pool": tfe.layout.recurrent_state(table, pad=pad)},
        "assume": ["contiguous(pool)", "contiguous(slots)"],
    }


@tfe.matches(bumped, **pooled(pad=-1))
def bump(pool, slots):
    y = pool.new_empty(slots.shape[0], 8)
    bump_kernel[(slots.shape[0],)](pool, slots, y)
    return y


@triton.jit
def fill_kernel(Pool, Slots):
    tl.store(Pool + tl.load(Slots + tl.program_id(0)).to(tl.int64) * 8 + tl.arange(0, 8), 1.0)


IN_POOL = pooled() | {"overwrites": ["pool"]}
IN_POOL["layout"]["result"] = IN_POOL["layout"]["pool"]


@tfe.matches(torch.ones_like, **IN_POOL)
def fill(pool, slots):
    fill_kernel[(slots.shape[0],)](pool, slots)
    return pool


@tfe.matches(torch.ones_like, **IN_POOL)
def clear_and_fill(pool, slots):
    fill_kernel[(slots.shape[0],)](pool.zero_(), slots)
    return pool
"""


@pytest.fixture(scope="module")
def callees(tmp_path_factory):
    path = tmp_path_factory.mktemp("composition") / "composition_callees.py"
    path.write_text(CALLEES)
    before = len(RECORDED)
    yield imported(path)
    del RECORDED[before:]


def imported(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def claimed(callees, tmp_path):
    """State a claim about `outer`, whose body is given, and return its subject."""

    def claim(reference, body, options="inputs=X, **ROWS", parameters="x"):
        path = tmp_path / f"caller_{next(_SERIAL)}.py"
        head = "tfe.safe(" if reference is None else f"tfe.matches({reference}, "
        path.write_text(
            f"from composition_callees import *\n\n\n@{head}{options})\ndef outer({parameters}):\n"
            + textwrap.indent(body, "    ")
        )
        imported(path)
        made = RECORDED[-1]
        name = ClaimId(path, 0, "outer", path.name, 4, made.target, is_function=True)
        return Subject(name, project_without_files(None), made, made.target, (), ())

    before = len(RECORDED)
    yield claim
    del RECORDED[before:]


def rests_on(result):
    return [entry.partition(" for ")[0] for entry in result.rests_on]


def refusals(subject):
    survey = jobs.survey_of(subject)
    assert survey.routes
    return {name: why for (name, _), why in survey.reusing.refusals.items()}


BOTH = {"options": "**PAIR", "parameters": "x, y"}
RAGGED = {"options": "**RAGGED", "parameters": "x, cu, longest"}
POOL = {"options": "**pooled()", "parameters": "pool, slots"}


@pytest.mark.parametrize(
    ("reference", "body", "more", "used"),
    [
        ("lambda x: 2 * x + 1", "return increment(double(x))", {}, ["double", "increment"]),
        ("lambda x: x + x + 1", "return increment(x * 2)", {}, ["increment"]),
        ("lambda x: 6 * x", "return triple_in_scratch(double(x))", {}, 2),
        ("lambda x: x.exp()", "return size_of_positive(x.exp())", {}, ["size_of_positive"]),
        ("lambda x: (x * x * 2)", "return size_of_positive(double(x * x))", {}, 2),
        ("lambda x: x / 4", "return scale(x, 0.25)", {}, ["scale"]),
        ("lambda x: 4 * x", "return launched(double(x), 2.0)", {}, ["double"]),
        ("lambda x, y: 2 * x - y", "z = x.clone()\ndouble_then_subtract_(z, y)\nreturn z", BOTH, 1),
        ("lambda x: 4 * x", "return double_strided(double(x))", {}, 2),
        (None, "return increment(double(x))", {}, 2),
        (
            "lambda x, n: 2 * positioned(x + 1)",
            "return double(add_position(increment(x), cu, longest))",
            RAGGED,
            3,
        ),
        (
            "lambda pool: (bumped(pool), 2 * bumped(pool))[1]",
            "bump(pool, slots)\nreturn double(bump(pool, slots))",
            POOL,
            ["bump", "double"],
        ),
    ],
)
def test_a_claim_stands_for_each_call_that_it_covers(claimed, reference, body, more, used):
    result, _ = jobs.prove(claimed(reference, body, **more))
    assert result.verdict is Verdict.PROVED, result.message
    assert rests_on(result) == used or len(result.rests_on) == used
    assert result.obligations["range"] == "unknown"


WIDER = {"options": 'inputs=X, dims={"M": (1, 65), "N": 8}, assume=["contiguous(x)"]'}
STRIDED = {"options": 'inputs=X, dims=ROWS["dims"]'}


@pytest.mark.parametrize(
    ("body", "more", "name", "why"),
    [
        ("return double(x.half())", {}, "double", "other types or sizes"),
        ("return double(x[:, :4].contiguous())", {}, "double", "other types or sizes"),
        ("return double(x)", WIDER, "double", "dim 0 of x must be from 1 to 64"),
        ("return subtract(x, x[:1].clone())", {}, "subtract", "dim 0 of y must be M"),
        ("return double(x, 1.0)", {}, "double", "the default of extra"),
        ("return double(x)", STRIDED, "double", "x must be contiguous"),
        ("return double_strided(x)", STRIDED, "double_strided", "stride(x, 1) must be 1"),
        ("return double_strided(x[:1].expand(3, 8))", {}, "double_strided", "shown to nest"),
        ("return double(x.cpu())", {}, "double", "not on the GPU"),
        ("return double_then_subtract_(x, x)", {}, "double_then_subtract_", "x and y may overlap"),
        ("return scale(x, -1.0)", {}, "scale", "it requires"),
        ("return scale(x, 2)", {}, "scale", "other types or sizes"),
        ("return size_of_positive(double(x))", {}, "size_of_positive", "entries of x"),
        ("return double(torch.empty_like(x))", {}, "double", "not shown to be finite"),
        ("return double(x.log())", {}, "double", "not shown to be finite"),
        ("return double(launched(x, 2.0))", {}, "double", "a launch that no claim stands for"),
        ("return double_few(x)", {}, "double_few", "may turn the call away"),
        ("return nan_if_negative(x)", {}, "nan_if_negative", "may give NaN"),
        (
            'SETTINGS["factor"] = 5.0\ny = double(x)\nSETTINGS["factor"] = 2.0\nreturn y',
            {},
            "double",
            "the caller changes",
        ),
        (
            "with torch.no_grad():\n    return double_when_training(x)",
            {},
            "double_when_training",
            "runs in another way",
        ),
        (
            "return add_position(x, cu.clone() + 0, longest)",
            RAGGED,
            "add_position",
            "not the table",
        ),
        ("return add_position(x, cu, longest - 1)", RAGGED, "add_position", "longest must be S"),
        ("return add_position(add_row(x), cu, longest)", RAGGED, "add_position", "the layout"),
        ("return add_position(x - x.mean(0), cu, longest)", RAGGED, "add_position", "the layout"),
        ("return add_position(x.flip(0), cu, longest)", RAGGED, "add_position", "the layout"),
        ("return bump(pool, slots)", {**POOL, "options": "**pooled(-1)"}, "bump", "with no pad"),
        ("return bump(pool * 2, slots)", POOL, "bump", "the layout"),
        ("return double(pool[:1])", POOL, "double", "not shown to be finite"),
    ],
)
def test_a_call_outside_a_claim_is_not_replaced(claimed, body, more, name, why):
    assert why in refusals(claimed(None, body, **more)).get(name, "")


@pytest.mark.parametrize(
    ("reference", "body", "more"),
    [
        ("lambda x: 2 * x", "return double(x, 1.0)", {}),
        ("lambda x: (2 * x).abs()", "return size_of_positive(double(x))", {}),
        ("lambda x: 2 * x", "with torch.no_grad():\n    return double_when_training(x)", {}),
        ("lambda x: 3 * x", "return triple_in_scratch(x)", {}),
        ("lambda x: 8 * x", "y = double(x)\nreturn triple_in_scratch(y) + y", {}),
        ("lambda x, y: 2 * x - y", "return double_then_subtract_(x, y)", BOTH),
        ("lambda x, y: 2 * x - y", "return subtract(y, double(x))", BOTH),
        ("lambda x: 2 * x + 1", "return double(increment(x))", {}),
        ("lambda x: 2 * x", "return wrong_when_long(x)", {}),
        ("positioned", "return double(add_position(x, cu, longest))", RAGGED),
        ("bumped", "y = bump(pool, slots)\nbump(pool, slots)\nreturn y", POOL),
    ],
)
def test_a_wrong_caller_fails(claimed, reference, body, more):
    result, _ = jobs.prove(claimed(reference, body, **more))
    assert result.reason is Reason.MISMATCH, result.message


def test_a_row_that_depends_on_its_position_is_not_taken_for_a_token_s(claimed):
    reference = "lambda x, n: (x.flatten(0, 1) + torch.arange(x.shape[0] * n)[:, None]).view_as(x)"
    result, _ = jobs.prove(claimed(reference, "return add_row(x)", **RAGGED))
    assert result.verdict is not Verdict.PROVED


def test_a_copy_of_another_pool_does_not_leave_a_pool_as_it_should_be(claimed):
    options = 'inputs={"pool": "fp32[B, 8]", "other": "fp32[B, 8]", "slots": "i32[B]"}, '
    options += 'dims={"B": (1, 8)}, overwrites=["other"], '
    options += 'layout=dict.fromkeys(("pool", "other"), tfe.layout.recurrent_state("slots")), '
    options += 'assume=["contiguous(pool)", "contiguous(other)", "contiguous(slots)"]'
    for reference, first in (("other", ""), ("other + 1", "bump(other, slots)\n")):
        subject = claimed(
            f"lambda pool, other: (pool.copy_({reference}), None)[1]",
            first + "pool.copy_(other)",
            options,
            "pool, other, slots",
        )
        assert jobs.prove(subject)[0].verdict is Verdict.UNKNOWN, reference


@pytest.mark.parametrize(("callee", "holds"), [("fill", True), ("clear_and_fill", False)])
def test_a_pool_that_a_callee_may_clear_is_not_left_as_it_should_be(
    claimed, callees, callee, holds
):
    subject = claimed("lambda pool: (pool.fill_(1), None)[1]", f"{callee}(pool, slots)", **POOL)
    (premise,) = jobs.survey_of(subject).routes[0].trace.calls
    assert jobs.prove(premise.lemma.subject)[0].verdict is Verdict.PROVED
    assert jobs.prove(subject)[0].verdict is (Verdict.PROVED if holds else Verdict.UNKNOWN)


def test_what_lies_past_a_length_is_garbage_even_to_the_reference_s_own_code(claimed):
    options = 'inputs={"x": "fp32[B, S]", "n": "i32[B]"}, dims={"B": (1, 4), "S": (1, 8)}, '
    subject = claimed(
        "lambda x, n: x.sum(1)", "return x.sum(1)", options + 'lengths={"S": "n"}', "x, n"
    )
    assert [check.name for check in jobs.survey_of(subject).routes[0].trace.checks] == ["result"]


def test_a_claim_that_does_not_hold_is_not_rested_on(claimed):
    options = 'inputs=X, dims={"M": (1, 30), "N": 8}, assume=["contiguous(x)"]'
    subject = claimed("lambda x: 2 * x + 1", "return wrong_when_long(x + 0.5)", options)
    assert [p.claim.name for p in verify_resting(subject, None).awaited] == ["wrong_when_long"]
    result, _ = jobs.prove(subject)
    assert (result.verdict, result.rests_on) == (Verdict.PROVED, ())


def test_a_bound_that_the_callee_s_proof_inferred_must_be_shown(claimed):
    options = 'inputs=X, dims=ROWS["dims"], assume=["stride(x, 1) == 1"]'
    result, _ = jobs.prove(claimed("lambda x: 2 * x", "return double_strided(x)", options))
    assert (result.verdict, result.rests_on) == (Verdict.PROVED, ())
    assert "cannot wrap" in result.inferred[0]


def test_only_an_earlier_claim_is_rested_on(claimed, callees):
    subject = claimed("lambda x: 2 * x", "return double(x)")
    RECORDED.insert(0, RECORDED.pop())
    try:
        assert jobs.survey_of(subject).reusing is None
    finally:
        RECORDED.append(RECORDED.pop(0))


def test_the_fingerprint_covers_the_claims_that_are_rested_on(claimed, callees, monkeypatch):
    subject = claimed("lambda x: 2 * x + 1", "return increment(double(x))")
    before = jobs.fingerprint_of(subject)
    assert jobs.fingerprint_of(subject).parts == before.parts
    monkeypatch.setitem(callees.SETTINGS, "factor", 2.5)
    after = jobs.fingerprint_of(subject).parts
    assert [name for name in after if after[name] != before.parts[name]] == ["calls"]


def test_the_fingerprint_covers_how_the_calls_are_joined(claimed):
    def parts(a):
        options = f'inputs={{**X, "a": {a}}}, **ROWS'
        return jobs.fingerprint_of(claimed("lambda x, a: x", "return scale(x, a)", options, "x, a"))

    assert parts(1.0).parts["function"] != parts(2.0).parts["function"]


def test_a_guard_checks_what_the_layouts_take_for_granted(claimed, monkeypatch):
    monkeypatch.setenv("THEFORMALERA_GUARDS", "full")
    layout = 'dict.fromkeys(("x", "result"), tfe.layout.ragged("cu", total=20))'
    options = f'**RAGGED | {{"layout": {layout}}}'
    subjects = (
        claimed("positioned", "return add_position(x, cu, longest)", options, "x, cu, longest"),
        claimed("bumped", "return bump(pool, slots)", **POOL),
    )
    guards = {}
    exec(render_guards([], calls=[function_case(s, False) for s in subjects]), guards)

    def refusal(n, rows, table, *more):
        given = torch.zeros(rows, 8), torch.tensor(table, dtype=torch.int32), *more
        try:
            guards["require_proved"](subjects[n].written.function, *given)
        except guards["AssumptionViolated"] as error:
            return str(error)

    assert refusal(0, 5, [0, 2, 5], 3) is refusal(1, 4, [3, 0]) is None
    assert "1 <= lengths <= S" in refusal(0, 5, [0, 1, 5], 3)
    assert "runs from 0 to" in refusal(0, 5, [0, 2, 4], 3)
    assert "20" in refusal(0, 22, [0, 11, 22], 16)
    assert "0 <= slots <" in refusal(1, 4, [4, 0])
    assert "distinct(slots)" in refusal(1, 4, [1, 1])


def test_a_swap_s_reproducer_runs_the_kernels(claimed, callees, tmp_path):
    (tmp_path / "composition_callees.py").write_text(CALLEES)
    subject = claimed("lambda x, y: 2 * x - y", "z = double(x)\nreturn subtract(y, z)", **BOTH)
    found = jobs.prove(subject)[0].counterexample
    assert (found.line, found.output) == (7, "result")
    script = subject.claim.path.with_name("reproduce_swap.py")
    script.write_text(
        found.script.replace(f'"{subject.claim.path}"', f'"{subject.claim.path.name}"')
    )
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
    assert ran.returncode == 1, ran.stdout + ran.stderr
    assert "MISMATCH: result[" in ran.stdout
