"""Styles that generated code is fond of, each with a twin that must not be proved."""

import warnings

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from function_kernels import scale_kernel, scaled

from theformalera.results import Reason

DENSE = {"assume": ["contiguous(x)"]}


@triton.jit
def counting_kernel(X, Y, n, LEAST: tl.constexpr):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    if tl.sum(at < n) < LEAST:
        return
    tl.store(Y + at, 2 * tl.load(X + at, at < n), at < n)


@pytest.mark.parametrize(("least", "reason"), [(1, None), (2, Reason.UNWRITTEN)])
def test_a_mask_is_counted(decide, least, reason):
    def function(x):
        y = torch.empty_like(x)
        counting_kernel[(triton.cdiv(len(x), 64),)](x, y, len(x), least)
        return y

    assert decide(function, **DENSE).reason is reason


@triton.jit
def rows_kernel(X, Y, rows, STEP: tl.constexpr):
    for row in range(tl.program_id(0), rows, STEP):
        at = row * 8 + tl.arange(0, 8)
        tl.store(Y + at, 2 * tl.load(X + at))


@pytest.mark.parametrize(("programs", "reason"), [(6, None), (5, Reason.UNWRITTEN)])
def test_a_loop_may_run_just_once(decide, programs, reason):
    def function(x):
        y = torch.empty_like(x)
        rows_kernel[(programs,)](x, y, 6, 6)
        return y

    assert decide(function, inputs={"x": "fp32[6, 8]"}, dims={}, **DENSE).reason is reason


@triton.jit
def taps_kernel(X, W, Y, LAST: tl.constexpr):
    flat, channels = tl.program_id(0), tl.arange(0, 32)
    row, column, total = flat % 12 // 4, flat % 4, 0.0
    for i in tl.static_range(3):
        for j in tl.static_range(3 if i < 2 else LAST):
            x = tl.load(X + (flat // 12 * 32 + channels) * 30 + (row + i) * 6 + column + j)
            total += tl.sum(x * tl.load(W + channels * 9 + i * 3 + j))
    tl.store(Y + flat // 12 * 12 + row * 4 + column, total)


@pytest.mark.parametrize(("last", "reason"), [(3, None), (2, Reason.MISMATCH)])
def test_taps_may_be_unrolled_round_a_long_sum(decide, last, reason):
    def function(x, w):
        y = x.new_empty(len(x), 1, 3, 4)
        taps_kernel[(y.numel(),)](x.contiguous(), w.contiguous(), y, last)
        return y

    inputs = {"x": "fp32[N, 32, 5, 6]", "w": "fp32[1, 32, 3, 3]"}
    assert decide(function, F.conv2d, inputs=inputs).reason is reason


def test_a_kernel_may_be_defined_at_each_call_and_a_call_may_warn(decide):
    def function(x):
        @triton.jit
        def inner(X, Y, n):
            scale_kernel(X, Y, n, 2.0, 64)

        warnings.warn("shown only the first time", stacklevel=1)
        y = torch.empty_like(x)
        inner[(triton.cdiv(len(x), 64),)](x, y, len(x))
        return y

    assert decide(function, **DENSE).reason is None


def test_a_network_may_be_deeper_than_pythons_stack(decide):
    def deep(x):
        for _ in range(600):
            x = x.flip(0)
        return x

    result = decide(lambda x: scaled(deep(x)), lambda x: 2 * deep(x), dims={"N": (5, 5)})
    assert result.reason is None, result.message


class Attending(torch.nn.Module):
    def __init__(self, double):
        super().__init__()
        self.attention, self.double = torch.nn.MultiheadAttention(4, 2), double

    def forward(self, x):
        return self.double(self.attention(x, x, x, need_weights=False)[0])


@pytest.mark.parametrize(("factor", "reason"), [(2.0, None), (3.0, Reason.MISMATCH)])
def test_attention_inside_a_layer_of_torchs_is_followed(decide, factor, reason):
    new, old = Attending(lambda x: scaled(x, factor)), Attending(lambda x: 2 * x)
    result = decide(new.eval(), old.eval(), inputs={"x": "fp32[3, 2, 4]"}, dims={}, **DENSE)
    assert result.reason is reason, result.message
