# expect: FAILED MISMATCH
# why: the fourth lane, there only to make a power of two, joins the window
# witness: M=4 L=16
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/max-pool1d-4bad@1.0")


@spec.node(
    "max_pool",
    inputs={"x": "fp32[M, L]"},
    outputs={"y": "fp32[M, (L + 1) // 2]"},
    dims={"M": (1, 2**18), "L": (1, 2**20)},
)
def max_pool(x, L):
    p = F.pad(x, (1, 1), value=-torch.inf)
    return torch.maximum(torch.maximum(p[:, 0:L:2], p[:, 1 : L + 1 : 2]), p[:, 2 : L + 2 : 2])


@tfe.implements(
    "ops/max-pool1d-4bad@1.0:max_pool",
    grid=("M", "cdiv(out_len, BLOCK)"),
    bind={"out_len": "(L + 1) // 2", "BLOCK": 128},
)
@triton.jit
def max_pool_kernel(X, Y, L, out_len, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    pos = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    taps = tl.arange(0, 4)[None, :]
    src = 2 * pos[:, None] - 1 + taps
    inside = (taps <= 3) & (src >= 0) & (src < L)
    window = tl.load(X + row * L + src, mask=inside, other=float("-inf"))
    y = tl.max(window, axis=1)
    tl.store(Y + row * out_len + pos, y.to(Y.dtype.element_ty), mask=pos < out_len)
