# expect: FAILED
# why: 1 - 1e-8 is 1 in fp32, so p = 1 gives infinity where the spec gives 15.9
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/clamp_literal_is_one@1.0")


@spec.node(
    "ref",
    inputs={"p": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**20)},
    requires=["0 <= p <= 1"],
)
def ref(p):
    return -torch.log(1 - p.clamp(max=1 - 1e-7))


@tfe.implements("sound/clamp_literal_is_one@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(P, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    p = tl.minimum(tl.load(P + i, i < N, 0.0), 1 - 1e-8)
    tl.store(Y + i, -tl.log(1 - p), i < N)
