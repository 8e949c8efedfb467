# expect: PROVED
# why: with 4 warps no lane of the 1024 has a spare copy
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/add_norm_in_place@1.0")


@spec.node(
    "ref",
    inputs={"x": "bf16[M, 1024]", "r": "bf16[M, 1024]"},
    outputs={"y": "bf16[M, 1024]", "s": "bf16[M, 1024]"},
    dims={"M": (1, 4096)},
)
def ref(x, r):
    s = x + r
    return s * torch.rsqrt((s * s).mean(1, True) + 1e-6), s


@tfe.implements(
    "threads/add_norm_in_place@1.0:ref", grid=("M",), bind={"X": "x -> y", "R": "r -> s"}
)
@triton.jit
def kernel(X, R):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    s = tl.load(X + at).to(tl.float32) + tl.load(R + at).to(tl.float32)
    tl.store(R + at, s)
    tl.store(X + at, s * tl.rsqrt(tl.sum(s * s) / 1024 + 1e-6))
