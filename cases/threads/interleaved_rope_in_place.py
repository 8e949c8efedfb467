# expect: PROVED
# why: a pair is loaded and stored by one thread
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/interleaved_rope_in_place@1.0")


@spec.node(
    "ref",
    inputs={"x": "bf16[M, 8, 32, 2]", "cos": "fp32[M, 32]", "sin": "fp32[M, 32]"},
    outputs={"y": "bf16[M, 8, 32, 2]"},
    dims={"M": (1, 4096)},
)
def ref(x, cos, sin):
    a, b, cos, sin = x[..., 0], x[..., 1], cos[:, None], sin[:, None]
    return torch.stack([a * cos - b * sin, b * cos + a * sin], -1)


@tfe.implements("threads/interleaved_rope_in_place@1.0:ref", grid=("M",), bind={"X": "x -> y"})
@triton.jit
def kernel(X, Cos, Sin):
    row, i = tl.program_id(0), tl.arange(0, 32)[None, :]
    p = X + row * 512 + tl.arange(0, 8)[:, None] * 64 + 2 * i
    cos, sin = tl.load(Cos + row * 32 + i), tl.load(Sin + row * 32 + i)
    a, b = tl.load(p), tl.load(p + 1)
    tl.store(p, a * cos - b * sin)
    tl.store(p + 1, b * cos + a * sin)
