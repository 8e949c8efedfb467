# expect: FAILED RACE
# why: the last lane of each warp reads what the next warp overwrites
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/shifted_state__fault@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, 256]", "new": "fp32[M]"},
    outputs={"y": "fp32[M, 256]"},
    dims={"M": (1, 4096)},
)
def ref(x, new):
    return torch.cat([x[:, 1:], new[:, None]], 1)


@tfe.implements(
    "threads/shifted_state__fault@1.0:ref", grid=("M",), bind={"X": "x -> y", "num_warps": 8}
)
@triton.jit
def kernel(X, New):
    row, c = tl.program_id(0), tl.arange(0, 256)
    kept = tl.load(X + row * 256 + c + 1, mask=c < 255, other=0.0)
    tl.store(X + row * 256 + c, tl.where(c < 255, kept, tl.load(New + row)))
