# expect: PROVED
# why: one index runs over several axes whose sizes are free
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/fused_axes@1.0")


@spec.node(
    "padded",
    inputs={"x": "fp32[P, H, W]"},
    outputs={"y": "fp32[P, H + 2 * R, W + 2 * R]"},
    dims={"P": (1, 512), "H": (2, 512), "W": (2, 512), "R": (1, 8)},
)
def padded(x, P, H, W, R):
    return x.new_zeros(P, H + 2 * R, W + 2 * R)


@tfe.implements(
    "tests/fused_axes@1.0:padded",
    grid=("cdiv(n, 512)",),
    bind={"n": "P * (H + 2 * R) * (W + 2 * R)"},
)
@triton.jit
def flat_store_padded_3d(Y, n):
    i = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(Y + i, 0.0, i < n)


@spec.node(
    "group_norm",
    inputs={"x": "fp32[B, G * CG, L]"},
    outputs={"y": "fp32[B, G * CG, L]"},
    dims={"B": (1, 64), "G": (1, 32), "CG": (1, 16), "L": (1, 64)},
)
def group_norm(x, G):
    return F.group_norm(x, G, eps=1e-5)


@tfe.implements("tests/fused_axes@1.0:group_norm", grid=("B * G",), bind={"n": "CG * L"})
@triton.jit
def group_norm_batch_and_group_fused(X, Y, n):
    i = tl.arange(0, 1024)
    x = tl.load(X + tl.program_id(0) * n + i, i < n, 0.0)
    d = tl.where(i < n, x - tl.sum(x) / n, 0.0)
    tl.store(Y + tl.program_id(0) * n + i, d * tl.rsqrt(tl.sum(d * d) / n + 1e-5), i < n)


@spec.node(
    "taps",
    inputs={"x": "fp32[K, 3, 3]"},
    outputs={"y": "fp32[1]"},
    dims={"K": (1, 256)},
)
def taps(x):
    return x.sum().reshape(1)


@tfe.implements("tests/fused_axes@1.0:taps", grid=(1,))
@triton.jit
def fused_tap_loop_3x3(X, Y, K):
    nb = tl.cdiv(K, 32)
    s = tl.zeros((32,), tl.float32)
    for t in range(9 * nb):
        k = (t % nb) * 32 + tl.arange(0, 32)
        s += tl.load(X + k * 9 + (t // nb) // 3 * 3 + (t // nb) % 3, k < K, 0.0)
    tl.store(Y, tl.sum(s))


@spec.node(
    "conv",
    inputs={"x": "fp16[B, CI, H, W]", "f": "fp16[CO, CI, 3, 3]"},
    outputs={"y": "fp16[B, CO, H, W]"},
    dims={"B": (1, 16), "CI": (1, 256), "CO": (1, 256), "H": (1, 256), "W": (1, 256)},
)
def conv(x, f):
    return F.conv2d(x, f, padding=1)


@tfe.implements("tests/fused_axes@1.0:conv", grid=("cdiv(B * H * W, 32)", "cdiv(CO, 32)"))
@triton.jit
def conv_implicit_gemm(X, f_ptr, Y, B, CI, CO, H, W):
    p = tl.program_id(0) * 32 + tl.arange(0, 32)
    co = tl.program_id(1) * 32 + tl.arange(0, 32)
    w = p % W
    h = (p // W) % H
    b = p // (W * H)
    acc = tl.zeros((32, 32), tl.float32)
    nb = tl.cdiv(CI, 32)
    for t in range(9 * nb):
        ci = (t % nb) * 32 + tl.arange(0, 32)
        i = (t // nb) // 3
        j = (t // nb) % 3
        hh = h + i - 1
        ww = w + j - 1
        ok = (b < B) & (hh >= 0) & (hh < H) & (ww >= 0) & (ww < W)
        x = tl.load(
            X + (b * CI * H * W + hh * W + ww)[:, None] + ci[None, :] * H * W,
            ok[:, None] & (ci < CI)[None, :],
            0.0,
        )
        f = tl.load(
            f_ptr + co[None, :] * CI * 9 + ci[:, None] * 9 + i * 3 + j,
            (co < CO)[None, :] & (ci < CI)[:, None],
            0.0,
        )
        acc = tl.dot(x, f, acc)
    tl.store(
        Y + (b * CO * H * W + h * W + w)[:, None] + co[None, :] * H * W,
        acc,
        (b < B)[:, None] & (co < CO)[None, :],
    )
