"""An error that the reference would make too, in fp32, is no fault."""

import pytest
import torch
import triton
import triton.language as tl

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.results import Reason, Settings
from theformalera.run.functions.decision import verify_function


@triton.jit
def gelu_kernel(X, Y, LAST: tl.constexpr):
    """Its erf is formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7."""
    x = tl.load(X + tl.arange(0, 64))
    z = tl.abs(x) * 0.7071067811865476
    t = 1 / (1 + 0.3275911 * z)
    p = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * LAST))))
    erf = 1 - p * tl.exp(-z * z)
    tl.store(Y + tl.arange(0, 64), 0.5 * x * (1 + tl.where(x < 0, -erf, erf)))


@pytest.mark.parametrize(
    ("last", "reason"), [(1.061405429, Reason.INCOMPLETE), (1.0615, Reason.MISMATCH)]
)
def test_gelu_by_a_polynomial_fails_only_if_that_is_worse_than_fp32(last, reason):
    def gelu(x):
        y = x.new_empty(64)
        gelu_kernel[(1,)](x.contiguous(), y, last)
        return y

    tfe.matches(torch.nn.functional.gelu, inputs={"x": "fp32[64]"})(gelu)
    assert verify_function(RECORDED.pop(), None, Settings()).result.reason is reason
