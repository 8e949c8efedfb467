"""What a reference may do that a launcher may not: scan a free length, and ignore devices."""

import math

import pytest
import torch
import triton
import triton.language as tl
from function_kernels import scaled

import theformalera as tfe
from theformalera.results import Reason, Verdict

RATE = 1.0


@triton.jit
def decay_kernel(X, G, Y, T):
    h, gate = 0.0, tl.load(G)
    for t in range(T):
        h = tl.sigmoid(h) * gate + tl.load(X + t)
        tl.store(Y + t, h)


def decayed(x, gate):
    y = torch.empty_like(x)
    decay_kernel[(1,)](x, gate, y, len(x))
    return y


@pytest.fixture
def scanned(decide):
    def result(reference, most):
        inputs = {"x": "fp32[N]", "gate": "fp32[]"}
        return decide(
            decayed, reference, inputs=inputs, dims={"N": (1, most)}, assume=["contiguous(x)"]
        )

    return result


@pytest.mark.parametrize(("sign", "verdict"), [(1, Verdict.PROVED), (-1, Verdict.FAILED)])
def test_a_scan_of_any_length_may_capture_tensors(scanned, sign, verdict):
    def reference(x, gate):
        return tfe.scan(lambda h, x: (h.sigmoid() * gate + sign * x,) * 2, 0 * gate, x, 0)[1]

    assert scanned(reference, 100_000).verdict is verdict


def test_a_step_sees_a_global_as_the_reference_has_set_it(scanned):
    def reference(x, gate):
        global RATE
        RATE = 2.0
        return tfe.scan(lambda h, x: (h.sigmoid() * gate + RATE * x,) * 2, 0 * gate, x, 0)[1]

    assert scanned(reference, 2).verdict is not Verdict.PROVED


def test_only_a_reference_may_make_tensors_on_the_cpu(decide):
    def doubles(x):
        return x * torch.full(x.shape, 2.0)

    assert decide(scaled, doubles).reason is None
    assert "on the CPU" in decide(doubles).message


@pytest.mark.parametrize(("most", "reason"), [(1024, None), (1025, Reason.MISMATCH)])
def test_a_root_that_is_rounded_up_sizes_a_tile(decide, most, reason):
    def double(x):
        block = triton.next_power_of_2(math.ceil(math.sqrt(len(x))))
        return scaled(x, 2.0 if block <= 32 else 3.0)

    assert decide(double, dims={"N": (200, most)}).reason is reason
