"""Each rule that orders one program's accesses, beside a kernel that it must refuse."""

import pytest
import triton
from thread_support import kernel, outcome

from theformalera.core.obligations.threads import ThreadGap
from theformalera.core.threads import lowering
from theformalera.results import Obligation

BARRIER = "tl.debug_barrier()"
FLIP = "a = tl.load(X + 1023 - c)\n{}\ntl.store(X + c, a)"
READ_BACK = "tl.store(X + c, tl.load(W + c)); {}; tl.store(Y + c, tl.load(X + {}) + s)"
SUM = "s = tl.sum(tl.load(W + 4096 + c))"
KEPT = "for t in tl.range(0, T, num_stages={}):\n    tl.store(X + c, tl.load(X + c) + 1)\n    {}"
SCALAR = "s = tl.load(X); tl.store(X, s + 1); tl.store({})"
TWICE = "a = tl.load(X + c); tl.store(X + c, a + 1); tl.store({})"
HELPER = "@triton.jit{}\ndef wait():\n    tl.debug_barrier()"
WINDOW = "d = tl.make_tensor_descriptor(X, [4096], [1], [256])"


def is_ordered(body, **given):
    found = outcome(kernel(body, **{"num_warps": 4, **given}))
    assert all(isinstance(gap, ThreadGap) for gap in found.gaps), found.gaps
    assert (Obligation.RACES in found.proved) == (not found.gaps)
    return not found.gaps


@pytest.mark.parametrize(
    ("between", "ordered"),
    [
        ("", False),
        (BARRIER, True),
        (f"if row > 0:\n    {BARRIER}", False),
        (f"if row > 0:\n    {BARRIER}\nelse:\n    {BARRIER}", True),
        (f"for _ in range(T):\n    {BARRIER}", True),
        (f"for _ in range(T - 2):\n    {BARRIER}", False),
        ("if row > 3:\n    return", False),
        ("tl.device_assert(c >= 0)", False),
    ],
)
def test_a_barrier_counts_if_it_is_on_every_path(between, ordered):
    assert is_ordered(FLIP.format(between)) is ordered


def test_a_barrier_in_a_helper_counts_unless_the_pipeliner_cannot_see_it():
    assert is_ordered(FLIP.format("wait()"), before=HELPER.format("(noinline=True)"))
    assert is_ordered(KEPT.format(3, "wait()"), before=HELPER.format(""))
    assert not is_ordered(KEPT.format(3, "wait()"), before=HELPER.format("(noinline=True)"))


def test_a_barrier_does_not_order_two_ctas():
    assert not is_ordered(FLIP.format(BARRIER), num_ctas=2)
    assert is_ordered(TWICE.format("Y + c, a"), num_ctas=2)


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("tl.store(X + c, -tl.load(X + c))", 16),
        (TWICE.format("Y + c, a"), 1024),
        (FLIP.format(BARRIER), 1024),
        ("for t in range(T):\n    tl.store(X + c, t * 1.0)", 64),
        ("tl.store(X + c, 1.0); tl.store(X + 1023 - c, 1.0)", 1024),
        (f"{WINDOW}; d.store([0], d.load([0]) + 1)", 16),
    ],
)
def test_some_pairs_need_no_layout(body, size, monkeypatch):
    monkeypatch.setattr(lowering, "_lowered", _refusing(lowering._lowered))
    assert not outcome(kernel(body, size)).gaps


def _refusing(lowered):
    def only_simplified(module, build, to_threads):
        assert not to_threads
        return lowered(module, build, to_threads)

    return only_simplified


@pytest.mark.parametrize(
    ("body", "size", "ordered"),
    [
        (READ_BACK.format("s = 0", "c"), 1024, True),
        (READ_BACK.format("s = 0", "c + 1"), 1024, False),
        ("p = X + c; tl.store(p, tl.load(W + c)); tl.store(H + c, tl.load(p))", 1024, False),
        (READ_BACK.format(SUM, "1023 - c"), 1024, True),
        ("tl.store(X + c, 1.0); tl.store(X + c, 2.0, mask=c < 600)", 1024, True),
        ("tl.store(X + c, 1.0); tl.store(X + 600, 2.0)", 1024, False),
        ("for t in range(T):\n    tl.store(X + t + c, t * 1.0)", 1024, False),
        (SCALAR.format("Y, s"), 1024, True),
        (SCALAR.format("Y + c, s"), 32, True),
        (SCALAR.format("Y + c, s"), 64, False),
        ("s = tl.load(X)\nif s > 0:\n    tl.store(X, 0.0)", 1024, True),
        ("s = tl.load(X)\nif s > 0:\n    tl.store(X, 0.0)\n    tl.store(Y + c, 1.0)", 1024, False),
        (TWICE.format("Y + c, a"), 32, True),
        (TWICE.format("Y, tl.sum(a)"), 32, True),
        (TWICE.format("Y + c, tl.cumsum(a, 0)"), 16, True),
        (TWICE.format("Y + c[None, :] + 32 * tl.arange(0, 8)[:, None], a[None, :]"), 32, False),
        (f"{WINDOW}; d.store([0], d.load([256])); {BARRIER}; tl.store(Y, tl.load(X))", 16, False),
    ],
)
def test_layouts_say_which_thread_makes_an_access(body, size, ordered):
    assert is_ordered(body, size=size) is ordered


def test_a_sum_over_warps_may_take_a_spare_copy():
    is_old = triton.__version__.startswith(("3.6.", "3.7."))
    assert is_ordered(TWICE.format("Y, tl.sum(a)"), size=64) is is_old
    assert is_ordered(TWICE.format("Y, tl.sum(a)"), size=64, num_warps=2)


def test_one_warp_keeps_its_order_across_an_exchange_if_the_addresses_may_alias():
    assert is_ordered(READ_BACK.format(SUM, "31 - c"), size=32)
    assert not is_ordered(READ_BACK.format(SUM, "c + 1"), size=32)
    assert not is_ordered(READ_BACK.format(SUM, "(c + 1) % 32"), size=32)
    assert not is_ordered(READ_BACK.format("s = 0", "31 - c"), size=32)


def test_a_pipelined_loop_loads_early():
    assert is_ordered(KEPT.format(1, ""))
    assert not is_ordered(KEPT.format(3, ""))
    assert is_ordered(KEPT.format(3, BARRIER))
    walks = "for t in tl.range(0, T, num_stages=3):\n    p = X + t * 1024 + c\n"
    assert is_ordered(f"{walks}    tl.store(p, tl.load(p) + 1)")


def test_a_loop_shorter_than_its_pipeline_loads_early_too():
    assert not is_ordered(KEPT.format(4, "").replace("0, T", "0, 2"))


def test_a_load_is_early_though_its_first_turn_is_masked_off():
    body = """
        for t in tl.range(0, T, num_stages=2):
            tl.store(X + c, tl.load(X + c, mask=t > 0, other=0.0) + 1)
    """
    assert not is_ordered(body)


def test_a_round_mask_lets_a_narrow_load_be_pipelined():
    body = """
        inside = c < T
        tl.store(H + c, 0.0, mask=inside); tl.debug_barrier()
        for t in tl.range(0, 4, num_stages=3):
            tl.store(H + c, tl.load(H + c, mask=inside) + 1, mask=inside)
    """
    assert not is_ordered(body, T=16)


def test_a_load_that_feeds_a_product_is_pipelined_unasked():
    body = """
        i = c[:, None] * 32 + c[None, :]
        total = tl.zeros((32, 32), tl.float32)
        for t in range(T):
            tl.store(X + t * 1024 + i, tl.load(W + i))
            total += tl.dot(tl.load(X + t * 1024 + i), tl.load(W + i))
        tl.store(Y + i, total)
    """
    assert not is_ordered(body, size=32, num_stages=3)
    assert is_ordered(body, size=32, num_stages=1)


def test_every_number_of_warps_is_tried_unless_one_is_given():
    body = READ_BACK.format(SUM, "c + 1")
    assert is_ordered(body)
    (gap,) = outcome(kernel(body)).gaps
    assert "with num_warps=1 (bind" in gap.message
    assert gap.message.endswith("put tl.debug_barrier() before this load")


def test_the_proof_lists_the_options_and_the_alignment_that_it_needs():
    summed = "for t in range(T):\n    tl.store(X + c, tl.load(X + c) + tl.load(W + t * 1024 + c))"
    needs = [bound.text for bound in outcome(kernel(summed, num_warps=2)).inferred]
    assert {"X starts at a multiple of 16 bytes", "k is launched with num_warps=2"} <= set(needs)
    assert not outcome(kernel("tl.store(X + c, -tl.load(X + c))", num_warps=2)).inferred


def test_an_integer_that_may_not_be_round_changes_the_layouts():
    summed = "for t in range(T):\n    tl.store({0}, tl.load({0}) + tl.load(W + t * 1024 + c))"
    assert is_ordered(summed.format("X + 16 * T + c"))
    assert not is_ordered(summed.format("X + T + c"))
