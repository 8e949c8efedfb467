# expect: PROVED
# why: one bit of a packed word decides whether an element is overwritten
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/bit_masks_a_store@1.0")


@spec.node(
    "bitmask_masks_store",
    inputs={"x": "fp32[V]", "bits": "i32[cdiv(V, 32)]"},
    outputs={"y": "fp32[V]"},
    dims={"V": (1, 200000)},
)
def bitmask_masks_store_spec(x, bits, V):
    i = torch.arange(V)
    return x.masked_fill(((bits[i // 32] >> (i % 32)) & 1) == 0, -1e4)


@tfe.implements(
    "tests/bit_masks_a_store@1.0:bitmask_masks_store", grid=("cdiv(V, 1024)",), bind={"X": "x -> y"}
)
@triton.jit
def bitmask_masks_store(X, bits, V):
    c = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(
        X + c,
        -1e4,
        mask=(((tl.load(bits + c // 32, mask=c < V, other=0) >> (c % 32)) & 1) == 0) & (c < V),
    )
