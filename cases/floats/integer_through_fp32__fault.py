# expect: FAILED
# why: the literal 0.0 makes the selection fp32, which rounds ids above 2^24
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/integer_through_fp32@1.0")


@spec.node(
    "ref",
    inputs={"ids": "i64[N]", "keep": "bool[N]"},
    outputs={"y": "i64[N]"},
    dims={"N": (1, 2**20)},
    requires=["0 <= ids < 2**40"],
)
def ref(ids, keep):
    return torch.where(keep, ids, 0)


@tfe.implements("sound/integer_through_fp32@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(Ids, Keep, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    ids, keep = tl.load(Ids + i, i < N, 0), tl.load(Keep + i, i < N, False)
    tl.store(Y + i, tl.where(keep, ids, 0.0), i < N)
