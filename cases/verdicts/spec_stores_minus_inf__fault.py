# expect: FAILED MISMATCH
# why: the mask is never applied: banned tokens keep their logits
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/spec_stores_minus_inf@1.0")


@spec.node(
    "ref",
    inputs={"logits": "fp32[N]", "allowed": "bool[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**20)},
)
def ref(logits, allowed):
    return logits.masked_fill(~allowed, -torch.inf)


@tfe.implements("sound/spec_stores_minus_inf@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(Logits, Allowed, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    x, allowed = tl.load(Logits + i, i < N, 0.0), tl.load(Allowed + i, i < N, False)
    tl.store(Y + i, x, i < N)
