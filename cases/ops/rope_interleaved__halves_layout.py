# expect: FAILED MISMATCH
# why: the result is laid out as two halves instead of adjacent pairs
# witness: T=1 H=1
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/rope-interleaved-86b2@1.0")


@spec.node(
    "rope",
    inputs={"x": "bf16[T, H, D]", "cos": "fp32[T, D // 2]", "sin": "fp32[T, D // 2]"},
    outputs={"y": "bf16[T, H, D]"},
    dims={"T": (1, 2**20), "H": (1, 128), "D": 64},
)
def rope(x, cos, sin):
    even, odd = x[..., 0::2], x[..., 1::2]
    c, s = cos[:, None, :], sin[:, None, :]
    return torch.stack((even * c - odd * s, odd * c + even * s), dim=-1).flatten(-2)


@tfe.implements(
    "ops/rope-interleaved-86b2@1.0:rope", grid=("T", "cdiv(H, HEADS)"), bind={"HEADS": 4}
)
@triton.jit
def rope_kernel(X, Cos, Sin, Y, H, D: tl.constexpr, HEADS: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    heads = tl.program_id(1) * HEADS + tl.arange(0, HEADS)[:, None]
    offs = (token * H + heads) * D + tl.arange(0, D)[None, :]
    angles = token * (D // 2) + tl.arange(0, D // 2)[None, :]
    cos = tl.load(Cos + angles)
    sin = tl.load(Sin + angles)
    x = tl.load(X + offs, mask=heads < H).to(tl.float32)
    even, odd = tl.split(tl.reshape(x, (HEADS, D // 2, 2)))
    pairs = tl.join(even * cos - odd * sin, odd * cos + even * sin)
    y = tl.reshape(tl.permute(pairs, (0, 2, 1)), (HEADS, D))
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=heads < H)
