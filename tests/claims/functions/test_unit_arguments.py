"""Kernels that compile only once Triton has made an argument the constexpr 1."""

import pytest
import torch
import triton
import triton.language as tl

from theformalera.results import Reason


@triton.jit
def double_kernel(X, Y, n, step):
    tl.static_assert(step == 1)
    i = tl.arange(0, 64)
    tl.store(Y + i, 2 * tl.load(X + i * step, i < n), i < n)


def double(x):
    y = torch.empty(len(x), device=x.device)
    double_kernel[(1,)](x, y, len(x), x.stride(0))
    return y


@pytest.mark.parametrize(
    ("strides", "factor", "reason"),
    [("== 1", 2, None), ("== 1", 3, Reason.MISMATCH), ("<= 2", 2, Reason.COMPILE)],
)
def test_a_stride_that_must_be_one(decide, strides, factor, reason):
    options = {"inputs": {"x": "fp32[N]"}, "dims": {"N": (2, 64)}}
    result = decide(double, lambda x: factor * x, assume=[f"stride(x, 0) {strides}"], **options)
    assert result.reason is reason
