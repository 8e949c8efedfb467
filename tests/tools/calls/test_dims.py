"""Sizes that were equal in one call are one dim only where the function needs that."""

import sys

import pytest
import torch
import triton
import triton.language as tl

from theformalera.tools.calls.dims import Unfollowed, infer
from theformalera.tools.calls.noting import Callers
from theformalera.tools.calls.strides import taken_for_granted


@triton.jit
def rows(X, W, Y, step, n, BLOCK: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * step + at, at < n) * tl.load(W + at, at < n)
    tl.store(Y + row * n + at, x, at < n)


@triton.jit
def pick(Table, Ids, Y):
    tl.store(Y + tl.program_id(0), tl.load(Table + tl.load(Ids + tl.program_id(0))))


def unchecked(x, w):
    y, (m, n) = x.new_empty(x.shape), x.shape
    rows[(m,)](x, w, y, x.stride(0), n, triton.next_power_of_2(n))
    return y


def asserts_square(x, w):
    assert x.shape[0] == x.shape[1] == len(w)
    return unchecked(x, w)


def has_a_short_cut(x, w):
    return unchecked(x, w) if x.shape[0] == x.shape[1] else unchecked(x, w) + 0


def multiplies(x, w, bias):
    return unchecked(x, w) * bias[:, None]


def fixes_the_width(x, w):
    if x.shape[1] != 8:
        raise ValueError("the width must be 8")
    return unchecked(x, w)


def swaps_its_sizes(x, w):
    y, (n, m) = x.new_empty(x.shape), x.shape
    rows[(m,)](x, w, y, x.stride(0), n, triton.next_power_of_2(n))
    return y


def takes_numbers(x, w, n, block):
    y = x.new_empty(x.shape)
    rows[(len(x),)](x, w, y, x.stride(0), n, triton.next_power_of_2(n) * (block > 0))
    return y


def loops(x, w):
    return [unchecked(x[n : n + 1], w) for n in range(len(x))]


def gathers(table, ids):
    y = table.new_empty(len(ids))
    pick[(len(ids),)](table, ids, y)
    return y


def lists(x, w):
    return unchecked(x, w) * sum(w.tolist())


def noted(function, *args):
    """The outermost call, as it is noted when it first launches."""
    callers, found = Callers(), []

    def launch(*_, **__):
        found.extend(callers.of(sys._getframe()))

    with pytest.MonkeyPatch.context() as patch, callers.aside():
        patch.setattr(triton.JITFunction, "run", launch)
        callers.start()
        function(*args)
    return found[0]


X, W = torch.ones(8, 8), torch.ones(8)


def pattern(proposal):
    """The dims, numbered as they first appear. A fixed size is its value."""
    order = list(proposal.seen)
    return " ".join(
        "abcd"[order.index(d)] if d in order else str(d) for d in proposal.dims.values()
    )


@pytest.mark.parametrize(
    ("function", "args", "dims", "unchecked_dims"),
    [
        (unchecked, (X, W), "a b b", 1),
        (asserts_square, (X, W), "a a a", 0),
        (has_a_short_cut, (X, W), "a b b", 1),
        (multiplies, (X, W, W), "a b b a", 1),
        (takes_numbers, (X, W, 8, 8), "a b b b 8", 1),
    ],
)
def test_sizes_are_merged_where_needed(function, args, dims, unchecked_dims):
    found = infer(noted(function, *args))
    assert (pattern(found.proposal), len(found.unchecked)) == (dims, unchecked_dims)


def test_a_size_that_the_function_insists_on_is_fixed():
    assert pattern(infer(noted(fixes_the_width, X, W)).proposal) == "a 8 8"


def test_a_fault_that_square_tensors_hide_stays_in_the_claim():
    first, second = infer(noted(swaps_its_sizes, X, W)).proposal.shape("x")
    assert first != second


def test_a_dim_that_python_loops_over_is_pinned():
    found = infer(noted(loops, X[:3], W))
    assert found.pinned == {found.proposal.shape("x")[0]}


def test_indices_are_bounded_by_the_dim_that_they_address():
    proposal = infer(noted(gathers, torch.ones(9), torch.tensor([0, 1, 2, 1]))).proposal
    assert proposal.requires == (f"0 <= ids < {proposal.shape('table')[0]}",)


def test_strides_that_no_kernel_is_told_are_assumed():
    proposal = infer(noted(unchecked, X[:3], W)).proposal
    assumed = taken_for_granted(proposal, lambda *_: (1, 64))
    assert assumed == ["stride(x, -1) == 1", "contiguous(w)"]


def test_python_that_cannot_be_followed_says_why():
    with pytest.raises(Unfollowed, match="tolist"):
        infer(noted(lists, X, W))
