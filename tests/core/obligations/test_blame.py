"""A gap in the values says where to look."""

import torch
import triton
import triton.language as tl

import theformalera as tfe
from theformalera import annotation
from theformalera.claims.annotated.resolve import resolve
from theformalera.claims.variant import trace
from theformalera.core.prove import prove
from theformalera.guess import GUESSES
from theformalera.results import Settings
from theformalera.run import nearby

spec = tfe.Spec("tests/blame@1.0")
SHAPES = {"inputs": {"x": "fp32[N]"}, "outputs": {"y": "fp32[1]"}, "dims": {"N": (1, 8)}}


@spec.node("total", **SHAPES)
def total(x):
    return x.exp().sum(0, keepdim=True)


@triton.jit
def no_other(X, Y, N):
    x = tl.load(X + tl.arange(0, 8), tl.arange(0, 8) < N)
    tl.store(Y, tl.sum(tl.exp(x)))


@triton.jit
def doubled(X, Y, N):
    x = tl.load(X + tl.arange(0, 8), tl.arange(0, 8) < N, float("-inf"))
    tl.store(Y, tl.sum(tl.exp(x + x)))


@triton.jit
def squashed(X, Y, N):
    y = 0.0
    for i in range(N):
        y = tl.sin(y) + tl.exp(tl.load(X + i))
    tl.store(Y, y)


@triton.jit
def first_four(X, Y, N):
    x = tl.load(X + tl.arange(0, 4), tl.arange(0, 4) < N, float("-inf"))
    tl.store(Y, tl.sum(tl.exp(x)))


def first_gap(kernel, **more):
    tfe.implements("tests/blame@1.0:total", grid=(1,), **more)(kernel)
    claim = annotation.RECORDED.pop()
    (variant,) = resolve(claim, spec.nodes[0]).variants
    return claim, variant, prove(variant, trace(variant), Settings(), GUESSES).gaps[0]


def line_of(kernel, text):
    return kernel.starting_line_number + next(n for n, s in enumerate(kernel.raw_src) if text in s)


def test_garbage_is_traced_to_its_load():
    assert f"the load at line {line_of(no_other, 'tl.load')}," in first_gap(no_other)[2].next_step


def test_a_loop_with_no_closed_form_is_named():
    assert f"the loop at line {line_of(squashed, 'for i')} " in first_gap(squashed)[2].next_step


def test_the_terms_that_differ_are_shown():
    step = first_gap(doubled)[2].next_step
    assert "the kernel has `exp(x[j0]) ** (2)" in step.replace("(exp(x[j0]))", "exp(x[j0])")
    assert "where the spec has `exp(x[j0])`" in step


def test_a_shape_is_reported_only_if_it_is_proved():
    claim, variant, gap = first_gap(first_four)
    anywhere = type(gap)(gap.suspicion, gap.message, gap.place, gap.leads[-1:], output=gap.output)
    assert nearby.proved_shape(claim, variant, anywhere, Settings()) == {"N": 3}
    assert nearby.proved_shape(*first_gap(doubled), Settings()) is None


def test_host_code_may_not_rest_on_the_order_of_ties():
    @triton.jit
    def by_table(X, Order, Y):
        tl.store(Y, tl.load(X + tl.load(Order)))

    order = tfe.derived("i64[N]", lambda x: torch.argsort(x))
    gap = first_gap(by_table, bind={"Order": order})[2]
    assert "stable=True" in gap.message
