"""Function claims whose arguments are ragged, paged, pooled or scaled."""

import pytest
import torch
import triton
import triton.language as tl

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.results import Reason, Settings
from theformalera.run.functions.decision import verify_function

PACKED = tfe.layout.ragged("cu")
PAGED = tfe.layout.paged_kv("table", 4)
POOL = tfe.layout.recurrent_state("slots", pad=-1, inner=tfe.layout.permuted(0, 2, 1))


def decided(reference, function, **options):
    (tfe.matches(reference, **options) if reference else tfe.safe(**options))(function)
    return verify_function(RECORDED.pop(), None, Settings()).result


@triton.jit
def add_position(X, Y, Cu, stride, D: tl.constexpr):
    s, b, d = tl.program_id(0), tl.program_id(1), tl.arange(0, D)
    token = tl.load(Cu + b).to(tl.int64) + s
    if token < tl.load(Cu + b + 1):
        tl.store(Y + token * D + d, tl.load(X + token * stride + d) + s)


def positioned(x):
    return x + torch.arange(x.shape[1], device=x.device)[:, None]


def packed(x, cu, longest, short=0, stride=None):
    y = x.new_empty(x.shape)
    add_position[(longest, cu.shape[0] - 1 - short)](x, y, cu, stride or x.stride(0), D=8)
    return y


def ragged(function=packed, reference=lambda x, longest: positioned(x), **changes):
    options = {
        "inputs": {"x": "fp32[B, S, 8]", "cu": "i32[B + 1]", "longest": "S"},
        "dims": {"B": (1, 64), "S": (1, 512)},
        "lengths": {"S": "lens"},
        "layout": {"x": PACKED, "result": PACKED},
        "assume": ["stride(x, -1) == 1", "contiguous(cu)"],
    }
    return decided(reference, function, **options | changes)


def test_a_ragged_function_is_proved_with_no_argument_for_its_lengths():
    result = ragged()
    assert result.reason is None, result.message
    assert result.layouts == {"x": "ragged('cu')", "result": "ragged('cu')"}


def test_a_ragged_function_is_safe():
    assert ragged(reference=None).reason is None


@pytest.mark.parametrize("mistake", [{"short": 1}, {"stride": 8}])
def test_a_ragged_launchers_mistake_fails(mistake):
    result = ragged(lambda x, cu, longest: packed(x, cu, longest, **mistake))
    assert result.verdict == "FAILED", result.message
    assert "tokens" in result.counterexample.params


def test_a_reference_that_names_the_lengths_is_given_them():
    def from_the_end(x, longest, lens):
        return x + (lens[:, None] - 1 - torch.arange(longest, device=x.device))[:, :, None]

    assert ragged(reference=from_the_end).reason is Reason.MISMATCH


def test_a_result_must_have_its_layouts_shape():
    result = ragged(lambda x, cu, longest: x.new_zeros(x.shape[0] + 1, 8))
    assert result.reason is Reason.MISMATCH and "does not fit its layout" in result.message


def test_an_input_that_is_returned_is_read_through_its_layout():
    assert ragged(lambda x, cu, longest: x, lambda x, longest: x).reason is None
    assert ragged(lambda x, cu, longest: x).reason is Reason.MISMATCH


@pytest.mark.parametrize(
    "function",
    [
        lambda x, cu, longest: packed(x * 1, cu, longest),
        lambda x, cu, longest: packed(x, cu, longest) * 1,
    ],
)
def test_torch_may_not_compute_with_a_physical_tensor(function):
    result = ragged(function)
    assert result.reason is Reason.UNSUPPORTED and "layout" in result.message


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"layout": {"x": PACKED}}, "needs a layout too"),
        ({"layout": {"x": PACKED, "y": PACKED}}, "no input tensor or result"),
        ({"layout": {"x": PACKED, "result_1": PACKED}}, "no such result"),
        ({"layout": {"result": PACKED}, "lengths": {}}, "must use cu too"),
        ({"layout": {"x": tfe.layout.ragged("starts")}}, "must be a further tensor"),
        ({"layout": {"x": tfe.layout.col_major()}}, "carry their own strides"),
        ({"layout": {"x": tfe.layout.ragged("cu", inner=tfe.layout.strided(8, 1))}}, "permuted"),
        ({"lengths": {}}, "ragged needs sequence lengths"),
        ({"inputs": {"x": "fp32[B, S, 8]", "cu": "i32[B]", "longest": "S"}}, "needs i32[B + 1]"),
        ({"inputs": {"x": "fp32[B, S, 8]", "cu": "fp32[B + 1]", "longest": "S"}}, "an integer"),
        ({"assume": ["stride(x, 2) == 1"]}, "names no dim"),
    ],
)
def test_a_mistake_in_a_layout_is_named(changes, words):
    result = ragged(**changes)
    assert result.reason is Reason.ANNOTATION and words in result.message


@triton.jit
def write_last(New, Cache, Table, Lens, stride, D: tl.constexpr):
    b, d = tl.program_id(0).to(tl.int64), tl.arange(0, D)
    last = tl.load(Lens + b) - 1
    page = tl.load(Table + b * stride + last // 4).to(tl.int64)
    tl.store(Cache + (page * 4 + last % 4) * D + d, tl.load(New + b * D + d))


def append(new, cache, table, lens):
    write_last[(new.shape[0],)](new, cache, table, lens, table.stride(0), D=8)


def appended(new, cache, lens):
    last = torch.arange(cache.shape[1], device=new.device) == lens[:, None] - 1
    cache.copy_(torch.where(last[:, :, None], new[:, None], cache))


def paged(reference, *assume):
    inputs = {"new": "fp32[B, 8]", "cache": "fp32[B, S, 8]", "table": "i32[B, cdiv(S, 4)]"}
    dense = [f"contiguous({name})" for name in ("new", "cache", "lens")]
    return decided(
        reference,
        append,
        inputs=inputs | {"lens": "i32[B]"},
        dims={"B": (1, 64), "S": (1, 512)},
        lengths={"S": "lens"},
        layout={"cache": PAGED},
        assume=[*dense, "stride(table, 1) == 1", *assume],
    )


def test_a_paged_input_is_left_as_the_reference_leaves_it():
    assert paged(appended, "distinct(table)").reason is None
    assert paged(lambda new, cache, lens: None, "distinct(table)").reason is Reason.MISMATCH


def test_pages_may_be_shared_unless_they_are_assumed_distinct():
    assert paged(appended).verdict == "FAILED"


@triton.jit
def read_state(Pool, Slots, Y, stride_slot, stride_i, stride_j, SKIP: tl.constexpr):
    b, i, j = tl.program_id(0), tl.arange(0, 2)[:, None], tl.arange(0, 4)[None, :]
    slot = tl.load(Slots + b).to(tl.int64)
    if slot >= SKIP:
        at = slot * stride_slot + i.to(tl.int64) * stride_i + j.to(tl.int64) * stride_j
        tl.store(Y + b * 8 + i * 4 + j, tl.load(Pool + at))


@pytest.mark.parametrize(("skip", "verdict"), [(0, "PROVED"), (1, "FAILED"), (-1, "FAILED")])
def test_only_the_rows_that_pad_a_permuted_pool_are_excused(skip, verdict):
    def gather(pool, slots):
        y = pool.new_empty(slots.shape[0], 2, 4)
        strides = pool.stride(0), pool.stride(2), pool.stride(1)
        read_state[(slots.shape[0],)](pool, slots, y, *strides, SKIP=skip)
        return y

    result = decided(
        lambda state: state.clone(),
        gather,
        inputs={"state": "fp32[B, 2, 4]", "slots": "i32[B]"},
        dims={"B": (1, 64)},
        layout={"state": POOL},
        assume=["contiguous(slots)"],
    )
    assert result.verdict == verdict, result.message


@triton.jit
def dequantise(Q, Scales, Y, BLOCK: tl.constexpr):
    row, d = tl.program_id(0), tl.arange(0, 8)
    scale = tl.load(Scales + row // BLOCK)
    tl.store(Y + row * 8 + d, tl.load(Q + row * 8 + d).to(tl.float32) * scale)


@pytest.mark.parametrize(("block", "reason"), [(8, None), (16, Reason.MISMATCH)])
def test_a_scaled_input_is_given_in_fp8(block, reason):
    def widen(q, scales):
        assert q.dtype is torch.float8_e4m3fn
        y = scales.new_empty(q.shape)
        dequantise[(q.shape[0],)](q, scales, y, BLOCK=block)
        return y

    result = decided(
        lambda w: w.clone(),
        widen,
        inputs={"w": "fp32[N, 8]", "scales": "fp32[cdiv(N, 8), 1]"},
        dims={"N": (1, 512)},
        layout={"w": tfe.layout.blockwise_scaled(8, "scales")},
        assume=["contiguous(w)", "contiguous(scales)"],
    )
    assert result.reason is reason, result.message
