"""A guard holds a launch to the options and the alignment that the order of threads needs."""

import pytest
import torch
from thread_support import kernel, outcome

SUMMED = "for t in range(T):\n    tl.store(X + c, tl.load(X + c) + tl.load(W + t * 1024 + c))"
TUNER = "@triton.autotune([triton.Config({{}}, num_warps={})], key=[])"


def guards_of(made):
    return made.guards(inferred=outcome(made).inferred)


def arguments(skipped=0):
    x = torch.empty(8192 + skipped)[skipped:].view(1, 8192)
    return x, torch.empty(8192), torch.empty(1, 8192, dtype=torch.float16), 2


def test_options_and_alignment_are_checked():
    guards = guards_of(kernel(SUMMED, num_warps=2))
    guards.check_k((1,), *arguments(), num_warps=2, num_stages=5)
    for options, skipped, words in [
        ({}, 0, r"num_warps is as proved \(2\)"),
        ({"num_warps": 2, "num_ctas": 2}, 0, r"num_ctas is as proved \(1\)"),
        ({"num_warps": 2}, 1, "X starts at a multiple of 16 bytes"),
    ]:
        with pytest.raises(guards.AssumptionViolated, match=words):
            guards.check_k((1,), *arguments(skipped), **options)


def test_a_config_may_not_change_an_option_that_the_proof_needs():
    made = kernel(SUMMED, above=TUNER.format(2))
    guards = guards_of(made)
    guards.guarded(made.module.k)
    with pytest.raises(guards.AssumptionViolated, match="num_warps=8"):
        guards.guarded(kernel(SUMMED, above=TUNER.format(8)).module.k)
