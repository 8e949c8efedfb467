# expect: PROVED
# why: flat indices split three ways, a convolution as a matrix product, and a norm over groups
# imprecise: by_groups: its variance is a difference of squares
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/images@1.0")


@spec.node(
    "nhwc",
    inputs={"x": "fp32[B, Ch, H, W]"},
    outputs={"y": "fp32[B, H, W, Ch]"},
    dims={"B": (1, 64), "Ch": (1, 256), "H": (1, 256), "W": (1, 256)},
)
def nhwc(x):
    return x.permute(0, 2, 3, 1)


@tfe.implements("tests/images@1.0:nhwc", grid=("cdiv(B * Ch * H * W, BLOCK)",), bind={"BLOCK": 256})
@triton.jit
def channels_last(X, Y, B, Ch, H, W, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    c, w, h, b = at % Ch, at // Ch % W, at // (Ch * W) % H, at // (Ch * W * H)
    tl.store(
        Y + at, tl.load(X + ((b * Ch + c) * H + h) * W + w, mask=b < B), mask=at < B * Ch * H * W
    )


@spec.node(
    "conv",
    inputs={"x": "fp16[Ch, H, W]", "w": "fp16[16, Ch, 3, 3]"},
    outputs={"y": "fp16[16, H, W]"},
    dims={"Ch": (1, 256), "H": (1, 256), "W": (1, 256)},
)
def conv(x, w):
    return F.conv2d(x[None], w, padding=1)[0]


@tfe.implements("tests/images@1.0:conv", grid=("cdiv(H * W, 32)",), bind={"Wt": "w"})
@triton.jit
def implicit_matmul(X, Wt, Y, Ch, H, W):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)[None, :]
    acc = tl.zeros([16, 32], tl.float32)
    for start in range(0, Ch * 9, 16):
        ks = start + tl.arange(0, 16)
        c, i, j = ks[:, None] // 9, at // W + ks[:, None] // 3 % 3 - 1, at % W + ks[:, None] % 3 - 1
        inside = (c < Ch) & (i >= 0) & (i < H) & (j >= 0) & (j < W)
        w = tl.load(
            Wt + tl.arange(0, 16)[:, None] * Ch * 9 + ks[None, :],
            mask=ks[None, :] < Ch * 9,
            other=0.0,
        )
        acc += tl.dot(w, tl.load(X + (c * H + i) * W + j, mask=inside, other=0.0))
    tl.store(Y + tl.arange(0, 16)[:, None] * H * W + at, acc, mask=at < H * W)


@spec.node(
    "group_norm",
    inputs={"x": "fp32[B, 32, L]", "w": "fp32[32]"},
    outputs={"y": "fp32[B, 32, L]"},
    dims={"B": (1, 256), "L": (1, 4096)},
)
def group_norm(x, w):
    return F.group_norm(x, 8, w, None, 1e-5)


@tfe.implements("tests/images@1.0:group_norm", grid=("B", 8), bind={"BLOCK": 256})
@triton.jit
def by_groups(X, W, Y, L, BLOCK: tl.constexpr):
    size = 4 * L
    base = (tl.program_id(0) * 8 + tl.program_id(1)) * size
    total = 0.0
    squares = 0.0
    for start in range(0, size, BLOCK):
        at = start + tl.arange(0, BLOCK)
        x = tl.load(X + base + at, mask=at < size, other=0.0)
        total += tl.sum(x)
        squares += tl.sum(x * x)
    mean = total / size
    rstd = tl.rsqrt(squares / size - mean * mean + 1e-5)
    for start in range(0, size, BLOCK):
        at = start + tl.arange(0, BLOCK)
        w = tl.load(W + tl.program_id(1) * 4 + at // L, mask=at < size)
        tl.store(
            Y + base + at,
            (tl.load(X + base + at, mask=at < size) - mean) * rstd * w,
            mask=at < size,
        )


@spec.node(
    "upsample",
    inputs={"x": "fp32[H, W]"},
    outputs={"y": "fp32[2 * H, 2 * W]"},
    dims={"H": (1, 4096), "W": (1, 4096)},
)
def upsample(x):
    return x.repeat_interleave(2, 0).repeat_interleave(2, 1)


@tfe.implements("tests/images@1.0:upsample", grid=("H", "cdiv(W, 64)"))
@triton.jit
def scattering(X, Y, W):
    cols = tl.program_id(1) * 64 + tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * W + cols, mask=cols < W)
    for i in tl.static_range(2):
        for j in tl.static_range(2):
            tl.store(Y + (2 * tl.program_id(0) + i) * 2 * W + 2 * cols + j, x, mask=cols < W)


@spec.node(
    "concat",
    inputs={"a": "fp32[M, A]", "b": "fp32[M, B]"},
    outputs={"y": "fp32[M, A + B]"},
    dims={"M": (1, 4096), "A": (1, 4096), "B": (1, 4096)},
)
def concat(a, b):
    return torch.cat([a, b], 1)


@tfe.implements("tests/images@1.0:concat", grid=("M", "cdiv(A + B, 64)"))
@triton.jit
def by_pointer(a_ptr, b_ptr, Y, A, B):
    cols = tl.program_id(1) * 64 + tl.arange(0, 64)
    source = tl.where(
        cols < A, a_ptr + tl.program_id(0) * A + cols, b_ptr + tl.program_id(0) * B + cols - A
    )
    tl.store(
        Y + tl.program_id(0) * (A + B) + cols, tl.load(source, mask=cols < A + B), mask=cols < A + B
    )


@spec.node(
    "loss",
    inputs={"x": "fp32[M, N]", "t": "fp32[M, N]"},
    outputs={"y": "fp32[1]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def loss(x, t):
    return F.mse_loss(x, t)[None]


@tfe.implements(
    "tests/images@1.0:loss", grid=("cdiv(n, 256)",), bind={"n": "M * N"}, assume=["zeros(Y)"]
)
@triton.jit
def flat_mean(X, T, Y, n):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    d = tl.load(X + at, mask=at < n, other=0.0) - tl.load(T + at, mask=at < n, other=0.0)
    tl.atomic_add(Y, tl.sum(d * d) / n)
