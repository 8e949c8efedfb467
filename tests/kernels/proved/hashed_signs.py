# expect: PROVED
# why: a hash of the position that wraps picks the sign
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/hashed-signs@1.0")


@spec.node("f", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 2**20)})
def f(x):
    h = (torch.arange(x.shape[0]) * 0x9E3779B1 + 77) & 0xFFFFFFFF
    h = ((h ^ (h >> 13)) * 0x7FEB352D) & 0xFFFFFFFF
    return torch.where(h >> 31 == 1, -x, x)


@tfe.implements("proved/hashed-signs@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    h = i.to(tl.uint32) * 0x9E3779B1 + 77
    h = (h ^ (h >> 13)) * 0x7FEB352D
    x = tl.load(X + i, mask=i < N)
    tl.store(Y + i, tl.where(h >> 31 == 1, -x, x), mask=i < N)
