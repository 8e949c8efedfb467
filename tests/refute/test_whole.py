"""A launch that is large even at its least shape is replayed whole before a host step."""

import pytest
import triton
import triton.language as tl

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.results import Reason, Settings
from theformalera.run.functions.decision import verify_function


@triton.jit
def partial_sums(X, Parts, n, OTHER: tl.constexpr):
    at = tl.program_id(0) * 16 + tl.arange(0, 16)
    tl.store(Parts + tl.program_id(0), tl.sum(tl.load(X + at, at < n, OTHER)))


@pytest.mark.parametrize(("other", "reason"), [(None, Reason.UNDEFINED), (0.0, None)])
def test_garbage_in_one_of_many_partial_sums_is_found(other, reason):
    def total(x):
        parts = x.new_empty(triton.cdiv(len(x), 16))
        partial_sums[(len(parts),)](x.contiguous(), parts, len(x), other)
        return parts.sum()

    tfe.safe(inputs={"x": "fp32[N]"}, dims={"N": (48_000, 1_000_000)})(total)
    result = verify_function(RECORDED.pop(), None, Settings()).result
    assert result.reason is reason
    if reason:
        assert result.counterexample.dims == {"N": 48_001}
        assert "a masked load without `other`" in result.message
