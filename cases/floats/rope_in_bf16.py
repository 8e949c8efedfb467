# expect: PROVED
# why: each product is rounded to bf16; where they cancel, the error is still an ulp of the products
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("floats/rope-in-bf16@1.0")


@spec.node(
    "rope",
    inputs={"x": "bf16[T, 64]", "cos": "bf16[T, 32]", "sin": "bf16[T, 32]"},
    outputs={"y": "bf16[T, 64]"},
    dims={"T": (1, 2**20)},
)
def rope(x, cos, sin):
    a, b = x[:, :32], x[:, 32:]
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


@tfe.implements("floats/rope-in-bf16@1.0:rope", grid=("T",))
@triton.jit
def kernel(X, Cos, Sin, Y):
    t, i = tl.program_id(0), tl.arange(0, 32)
    a, b = tl.load(X + t * 64 + i), tl.load(X + t * 64 + 32 + i)
    cos, sin = tl.load(Cos + t * 32 + i), tl.load(Sin + t * 32 + i)
    tl.store(Y + t * 64 + i, a * cos - b * sin)
    tl.store(Y + t * 64 + 32 + i, b * cos + a * sin)
