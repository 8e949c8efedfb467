# expect: PROVED
# why: a depthwise convolution whose taps before the start of the row read zero
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/conv1d-causal-3db1@1.0")


@spec.node(
    "conv1d",
    inputs={"x": "bf16[B, C, L]", "w": "bf16[C, WIDTH]"},
    outputs={"y": "bf16[B, C, L]"},
    dims={"B": (1, 64), "C": (1, 8192), "L": (1, 262144), "WIDTH": 4},
)
def conv1d(x, w, L, WIDTH):
    padded = F.pad(x, (WIDTH - 1, 0))
    return sum(padded[:, :, j : j + L] * w[:, j, None] for j in range(WIDTH))


@tfe.implements(
    "ops/conv1d-causal-3db1@1.0:conv1d", grid=("B * C", "cdiv(L, BLOCK)"), bind={"BLOCK": 128}
)
@triton.jit
def conv1d_kernel(X, W, Y, C, L, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    channel = row % C
    pos = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    acc = tl.zeros([BLOCK], dtype=tl.float32)
    for j in tl.static_range(WIDTH):
        src = pos + j - (WIDTH - 1)
        x = tl.load(X + row * L + src, mask=(src >= 0) & (src < L), other=0.0)
        acc += x.to(tl.float32) * tl.load(W + channel * WIDTH + j).to(tl.float32)
    tl.store(Y + row * L + pos, acc.to(Y.dtype.element_ty), mask=pos < L)
