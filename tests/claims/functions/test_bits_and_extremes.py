"""Tensors that are viewed as another type, and tuned kernels that only raise a maximum."""

import pytest
import torch
import triton
import triton.language as tl

from theformalera.refute.calls import Search
from theformalera.results import Reason, Verdict

FP8 = torch.float8_e4m3fn


@triton.jit
def quantise_kernel(X, Y, n, TYPE: tl.constexpr):
    i = tl.arange(0, 64)
    x = tl.load(X + i, i < n).to(TYPE)
    tl.store(Y + i, x.to(tl.uint8, bitcast=True), i < n)


@triton.jit
def widen_kernel(X, Y, n):
    i = tl.arange(0, 64)
    tl.store(Y + i, tl.load(X + i, i < n, 0.0).to(tl.float32), i < n)


@pytest.fixture
def small(decide):
    def result(function, reference, kind="fp32", most=64, **options):
        options |= {"inputs": {"x": f"{kind}[N]"}, "assume": ["contiguous(x)"]}
        return decide(function, reference, dims={"N": (1, most)}, **options)

    return result


@pytest.mark.parametrize(("kind", "is_proved"), [(tl.float8e4nv, True), (tl.float8e5, False)])
def test_floats_are_stored_as_bytes(small, kind, is_proved):
    def quantise(x):
        y = torch.empty_like(x, dtype=FP8)
        quantise_kernel[(1,)](x, y.view(torch.uint8), len(x), kind)
        return y

    result = small(quantise, lambda x: x.clamp(-448, 448).to(FP8), most=2)
    assert (result.reason is None) == is_proved


@pytest.mark.parametrize(
    ("kind", "seen_as", "verdict"),
    [("u8", FP8, Verdict.PROVED), ("u8", torch.float8_e5m2, Verdict.FAILED)],
)
def test_bytes_are_loaded_as_floats(small, kind, seen_as, verdict):
    def widen(x):
        y = torch.empty_like(x, dtype=torch.float32)
        widen_kernel[(1,)](x.view(seen_as)[:], y, len(x))
        return y

    result = small(widen, lambda x: x.view(FP8).float(), kind, requires=["x < 120"])
    assert result.verdict is verdict and result.obligations["range"] != "proved"


def test_a_reference_keeps_the_type_of_bits_when_it_is_replayed(small):
    def widen(x):
        y = torch.empty_like(x, dtype=torch.float32)
        widen_kernel[(1,)](x.view(torch.float16), y, len(x))
        return y

    result = small(widen, lambda x: x.view(torch.bfloat16).float(), "i16", requires=["x == 15360"])
    assert (result.counterexample.expected, result.counterexample.actual) == (2.0**-7, 1.0)


@pytest.mark.parametrize("view", [lambda x: x.view(torch.uint8), lambda x: x.view(torch.int32) + 1])
def test_other_views_of_bits_are_refused(small, view):
    assert small(view, view).reason is Reason.UNSUPPORTED


def tuned(*shifts):
    @triton.autotune([triton.Config({"SHIFT": shift}) for shift in shifts], key=[])
    @triton.jit
    def kernel(X, Y, n, ADDS: tl.constexpr, SHIFT: tl.constexpr):
        i = tl.arange(0, 64)
        top = tl.max(tl.abs(tl.load(X + i, i < n, 0.0)))
        (tl.atomic_add if ADDS else tl.atomic_max)(Y + SHIFT // 2, top)

    return kernel


@pytest.mark.parametrize(
    ("shifts", "size", "adds", "is_proved"),
    [((0, 1), 1, False, True), ((0, 1), 1, True, False), ((0, 2), 2, False, False)],
    ids=["maximum", "sum", "each config has an entry of its own"],
)
def test_timing_runs_leave_a_lone_maximum_as_it_is(
    small, monkeypatch, shifts, size, adds, is_proved
):
    monkeypatch.setattr(Search, "fault", lambda *_: None)  # Only the proof is in question.
    kernel = tuned(*shifts)

    def top(x):
        y = x.new_zeros(size)
        kernel[(1,)](x, y, len(x), adds)
        return y.sum()

    result = small(top, lambda x: x.abs().amax(), most=2)
    assert (result.reason is None) == is_proved
