"""Configs add up across launches, and the side conditions of following them one at a time."""

import pytest
import torch
import triton
import triton.language as tl
from function_kernels import scale_kernel
from triton.runtime import Autotuner

from theformalera.core.triton.patches import any_autotune_name
from theformalera.refute.calls import Search
from theformalera.results import Reason

FIXED = {"dims": {"N": (1, 1000)}, "assume": ["contiguous(x)"]}


def tuned(kernel, name, values):
    return triton.autotune([triton.Config({name: value}) for value in values], key=[])(kernel)


scale = tuned(scale_kernel, "BLOCK", (32, 64, 128))


def scaled(x, factor=2.0, kernel=scale, grid=None):
    y = torch.empty_like(x)
    kernel[grid or (lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),))](x, y, len(x), factor)
    return y


@triton.jit
def marked_kernel(X, Y, Mark, n, MARK: tl.constexpr):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(Y + at, tl.load(X + at, at < n), at < n)
    tl.store(Mark + at, MARK, at < n)


@triton.jit
def heeding_kernel(X, Mark, Y, n, HEEDS: tl.constexpr):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(Y + at, 2 * tl.load(X + at, at < n) + HEEDS * tl.load(Mark + at, at < n), at < n)


@triton.jit
def lookup_kernel(X, Table, Y, n):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + at, at < n, other=0.0)
    tl.store(Y + at, tl.load(Table + tl.where(x == x, 0, n), at < n), at < n)


def test_the_configs_of_many_launches_add_up(decide):
    def chain(x, step):
        for _ in range(6):
            x = step(x).cumsum(0)
        return x

    for reference in (lambda x: chain(x, lambda x: 2 * x), None):
        result = decide(lambda x: chain(x, scaled), reference, **FIXED)
        assert result.reason is None and len(result.variants) == 3, result.message


@pytest.mark.parametrize(("marks", "reason"), [((0, 1), Reason.MISMATCH), ((0, 0.0), None)])
def test_launches_that_share_a_piece_are_proved_in_every_mixture(decide, marks, reason):
    first, second = tuned(marked_kernel, "MARK", marks), tuned(heeding_kernel, "HEEDS", (0, 1))

    def function(x):
        y, mark, z = (torch.empty_like(x) for _ in range(3))
        first[(triton.cdiv(len(x), 64),)](x, y, mark, len(x))
        second[(triton.cdiv(len(x), 64),)](y, mark, z, len(x))
        return z

    result = decide(function, **FIXED)
    assert result.reason is reason, result.message
    assert not reason or {"MARK": 1, "HEEDS": 1}.items() <= result.counterexample.params.items()


def by_a_list(x):
    seen = []

    def grid(meta):
        seen.append(meta["BLOCK"])
        return (triton.cdiv(len(x), meta["BLOCK"]),)

    y = scaled(scaled(x, 1.0, grid=grid).cumsum(0), 1.0, grid=grid)
    return y * (seen[0] * seen[-1] != 128 * 128)


def by_best_config(x):
    y = scaled(x, 1.0)
    first = scale.best_config.kwargs["BLOCK"]
    y = scaled(y.cumsum(0), 1.0)
    return y * (first * scale.best_config.kwargs["BLOCK"] != 128 * 128)


@pytest.mark.parametrize("function", [by_a_list, by_best_config])
def test_python_that_sees_two_configs_is_followed_for_both(decide, function):
    assert decide(function, lambda x: x.cumsum(0) * True, **FIXED).reason is Reason.MISMATCH


@triton.jit
def picky_kernel(X, Y, n, factor, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK > 32)
    scale_kernel(X, Y, n, factor, BLOCK)


def test_a_first_config_that_is_skipped_hides_no_later_one(decide):
    def function(x):
        y = scaled(x, kernel=picky)
        return scaled(y, 1.0, grid=lambda meta: (triton.cdiv(len(x), 32) * (meta["BLOCK"] < 128),))

    picky = tuned(picky_kernel, "BLOCK", (32, 64))
    assert decide(function, **FIXED).verdict == "FAILED"


def test_a_safe_piece_must_write_all_that_it_passes_on(decide):
    def function(x):
        return scaled(scaled(x, grid=(1,)))

    assert decide(function, None, **FIXED).reason is Reason.UNDEFINED


def test_what_a_safe_piece_is_passed_may_be_nan(decide, monkeypatch):
    for search in ("fault", "led"):
        monkeypatch.setattr(Search, search, lambda *_: None)

    def function(x, change):
        y = torch.empty_like(x)
        lookup_kernel[(triton.cdiv(len(x), 64),)](scaled(change(x)), x, y, len(x))
        return y

    assert decide(lambda x: function(x, torch.abs), None, **FIXED).reason is None
    assert decide(lambda x: function(x, torch.sqrt), None, **FIXED).reason is not None


@pytest.mark.parametrize(("may_refuse", "reason"), [([], Reason.CRASH), (["CRASH"], None)])
def test_a_tuner_that_triton_would_not_define_is_a_crash(decide, monkeypatch, may_refuse, reason):
    define = Autotuner.__init__

    def as_from_3_9(self, fn, arg_names, configs, key, *rest, **named):
        if {*key} - {*arg_names}:
            raise ValueError("key contains names that are not kernel arguments")
        define(self, fn, arg_names, configs, key, *rest, **named)

    monkeypatch.setattr(Autotuner, "__init__", as_from_3_9)
    with any_autotune_name():
        tuned = triton.autotune([triton.Config({})], key=["size"])(one_kernel)

    def one(x):
        y = x.new_empty(1)
        tuned[(1,)](y)
        return y

    result = decide(one, None, may_refuse=may_refuse)
    assert result.reason is reason
    assert ("not kernel arguments" in result.message) is bool(reason)


@triton.jit
def one_kernel(Y):
    tl.store(Y, 1.0)
