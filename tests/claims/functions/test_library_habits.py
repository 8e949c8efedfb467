"""What libraries' launchers do: flat kernels, roots of sizes, pointers of their own, caches."""

import math

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

import theformalera as tfe
from theformalera.annotation import RECORDED
from theformalera.claims.functions import products
from theformalera.claims.functions.flattening import flattened
from theformalera.core.terms import logic
from theformalera.core.terms.core import var
from theformalera.results import Reason, Settings
from theformalera.run.functions.decision import verify_function


@triton.jit
def copy_kernel(X, Y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + at, tl.load(X + at, at < n), at < n)


def copied(x, y, n, block=128):
    copy_kernel[(triton.cdiv(n, block),)](x, y, n, block)
    return y


def decided(function, shape="N", most=4096, **more):
    dims = dict.fromkeys(shape.split(", "), (1, most))
    tfe.safe(inputs={"x": f"fp32[{shape}]"}, dims=dims, assume=["contiguous(x)"], **more)(function)
    return verify_function(RECORDED.pop(), None, Settings())


def is_flat(work):
    return any(flattened(work.survey.signature, route) for route in work.survey.returning)


def flat(x):
    return copied(x, x.new_empty(x.shape), x.numel())


def test_a_flat_kernel_is_proved_on_one_dim():
    work = decided(flat, "A, B, C, D, E", 64)
    assert work.result.reason is None and is_flat(work)
    assert not is_flat(decided(flat, "A, B, C", 8, requires=["A <= B"]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: copied(x, x.new_empty(x.shape), x.shape[0]),
        lambda x: copied(x, x.new_empty(x.shape[0]), x.numel()),
        lambda x: copied(x[:, :1].clone(), x.new_empty(x.shape), x.numel()),
    ],
)
def test_a_dim_by_itself_keeps_a_proof_from_being_flat(function):
    work = decided(function, "A, B, C", 8)
    assert work.result.counterexample and not is_flat(work)


def test_a_product_is_one_variable_only_while_no_fact_parts_it():
    a, b = var("a", 1, 2**20), var("b", 1, 8)
    known, asked = products.as_one([logic.le(a * b, 9)], logic.le(a * b, 4))
    assert len(asked.free) == 1 and known[0].free == asked.free
    assert products.as_one([logic.le(a, b)], logic.le(a * b, 4)) is None
    assert products.as_one([], logic.le(a * b, a + 4)) is None


@pytest.mark.parametrize(("rounded", "reason"), [(math.ceil, None), (math.floor, Reason.UNWRITTEN)])
def test_a_block_may_be_the_root_of_a_size(rounded, reason):
    def square(x):
        y, block = torch.empty_like(x), triton.next_power_of_2(rounded(math.sqrt(len(x))))
        copy_kernel[(block,)](x, y, len(x), block)
        return y

    assert decided(square, most=5000).result.reason is reason


class Pointer:
    def __init__(self, tensor, offset):
        self.base, self.dtype, self.address = tensor, tensor.dtype, tensor.data_ptr() + offset

    def data_ptr(self):
        return self.address


@pytest.mark.parametrize(("offset", "reason"), [(0, None), (4, Reason.UNSUPPORTED)])
def test_an_object_stands_for_its_tensor_if_it_has_that_address(offset, reason):
    def posing(x):
        return copied(Pointer(x, offset), torch.empty_like(x), len(x))

    assert decided(posing).result.reason is reason


@pytest.mark.parametrize(("warm", "reason"), [(True, None), (False, Reason.UNSUPPORTED)])
def test_a_warm_claim_keeps_a_generated_kernel(warm, reason):
    made = {}

    def generated(x):
        if "copy" not in made:
            made["copy"] = triton.jit(copy_kernel.fn)
        y = torch.empty_like(x)
        made["copy"][(triton.cdiv(len(x), 128),)](x, y, len(x), 128)
        return y

    result = decided(generated, warm=warm).result
    assert result.reason is reason
    assert any("fills a cache" in text for text in result.assumptions) is warm


def test_a_warm_claim_still_follows_a_cache_of_sizes():
    first = {}

    def stale(x):
        return copied(x, torch.empty_like(x), first.setdefault("n", len(x)))

    assert decided(stale, most=8, warm=True).result.counterexample and not first


@triton.jit
def angle_kernel(X, Y, n, OTHER: tl.constexpr):
    at = tl.arange(0, 16)
    x = tl.load(X + at, at < n, OTHER)
    tl.store(Y, tl.sum(libdevice.atan2(x, x + 1)))


@pytest.mark.parametrize("other", [0.0, None])
def test_an_unknown_function_is_garbage_only_if_its_operand_is(other):
    def angles(x):
        y = x.new_empty(1)
        angle_kernel[(1,)](x, y, len(x), other)
        return y

    assert (decided(angles, most=16).result.reason is None) is (other is not None)


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        (lambda n: 64 if n > 16 else 16, Reason.UNWRITTEN),
        (lambda n: 16 if n <= 16 else 64, Reason.UNWRITTEN),
        (lambda n: 64 if n > 16 else 2**6, None),
    ],
)
def test_a_warm_claim_keeps_a_number_only_if_every_call_would_cache_it(block, reason):
    chosen = {}

    def remembering(x):
        y = torch.empty_like(x)
        copy_kernel[(1,)](x, y, len(x), chosen.setdefault("block", block(len(x))))
        return y

    assert decided(remembering, most=64, warm=True).result.reason is reason
    assert bool(chosen) is (reason is None)


def test_a_new_tensor_is_where_its_model_is():
    def constant(x):
        return copied(x.new_tensor([1.0, 2.0]), x.new_empty(2), 2)

    assert decided(constant).result.reason is None


@triton.jit
def token_kernel(X, Y, step):
    token, at = tl.program_id(0), tl.arange(0, 32)
    tl.store(Y + token * 32 + at, tl.load(X + token * step + at))


@pytest.mark.parametrize(("least", "reason"), [(1, Reason.MISMATCH), (2, None)])
def test_one_transposed_token_is_contiguous_too(decide, least, reason):
    def by_tokens(x):
        y = x.new_empty(x.shape)
        token_kernel[(len(x) * x.shape[1],)](x, y, x.stride(1))
        return y

    claim = {"inputs": {"x": "fp32[3, T, 4, 8]"}, "dims": {"T": (least, 64)}}
    assert decide(by_tokens, torch.clone, assume=["contiguous(x)"], **claim).reason is reason
