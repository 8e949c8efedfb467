# expect: PROVED
# why: the reference draws the same Philox numbers, at each element's flat index
import torch
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def dropout_kernel(X, Y, n, p, seed, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + offs, mask=offs < n)
    tl.store(Y + offs, tl.where(tl.rand(seed, offs) > p, x / (1 - p), 0.0), mask=offs < n)


def reference(x, p, seed):
    offsets = torch.arange(x.numel(), device=x.device).view(x.shape)
    return torch.where(tfe.random.rand(seed, offsets) > p, x / (1 - p), 0.0)


@tfe.matches(
    reference,
    inputs={"x": "fp32[M, N]", "p": 0.1, "seed": "SEED"},
    dims={"M": (1, 4096), "N": (1, 8192), "SEED": (0, 2**60)},
)
def dropout(x, p, seed):
    x = x.contiguous()
    y = torch.empty_like(x)
    dropout_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), p, seed, BLOCK=1024)
    return y
