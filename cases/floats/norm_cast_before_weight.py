# expect: PROVED
# why: the normalised row is cast to bf16 before the weight, as Llama's RMSNorm does
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("floats/norm-cast-before-weight@1.0")


@spec.node(
    "norm",
    inputs={"x": "bf16[M, N]", "w": "bf16[N]"},
    outputs={"y": "bf16[M, N]"},
    dims={"M": (1, 65536), "N": (1, 1024)},
)
def norm(x, w):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w


@tfe.implements("floats/norm-cast-before-weight@1.0:norm", grid=("M",))
@triton.jit
def kernel(X, W, Y, N):
    row, c = tl.program_id(0), tl.arange(0, 1024)
    x = tl.load(X + row * N + c, mask=c < N, other=0.0).to(tl.float32)
    unit = (x * tl.rsqrt(tl.sum(x * x) / N + 1e-6)).to(tl.bfloat16)
    tl.store(Y + row * N + c, unit * tl.load(W + c, mask=c < N, other=0.0), mask=c < N)
