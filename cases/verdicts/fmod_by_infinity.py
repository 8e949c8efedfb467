# expect: FAILED MISMATCH
# why: where d is 0 the spec is x, and the kernel stores 0
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/fmod_by_infinity@1.0")


@spec.node(
    "ref", inputs={"x": "fp32[N]", "d": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 2**20)}
)
def ref(x, d):
    return torch.fmod(x, 1 / d)


@tfe.implements("sound/fmod_by_infinity@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(X, D, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    x, d = tl.load(X + i, i < N, 0.0), tl.load(D + i, i < N, 1.0)
    tl.store(Y + i, tl.where(d == 0, 0.0, x % (1 / d)), i < N)
