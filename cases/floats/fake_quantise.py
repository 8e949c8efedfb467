# expect: PROVED
# why: it rounds to the fp8 type that the spec names
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("floats/fake-quantise@1.0")


@spec.node(
    "fake",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**20)},
    requires=["-448 <= x <= 448"],
)
def fake(x):
    return x.to(torch.float8_e4m3fn).float()


@tfe.implements("floats/fake-quantise@1.0:fake", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(Y + i, tl.load(X + i, i < N, 0.0).to(tl.float8e4nv).to(tl.float32), i < N)
