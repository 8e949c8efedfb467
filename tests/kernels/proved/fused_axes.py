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
