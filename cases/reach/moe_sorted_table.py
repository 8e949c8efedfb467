# expect: PROVED
# why: an expert GEMM over any table that is sorted by expert and padded to whole blocks
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/moe-sorted-table@1.0")


@spec.node(
    "experts",
    inputs={"x": "fp32[T, K]", "w": "fp32[E, K, 32]", "ids": "i32[T, 2]", "gate": "fp32[T, 2]"},
    outputs={"y": "fp32[T, 2, 32]"},
    dims={"T": (1, 8192), "E": (1, 128), "K": (1, 4096)},
    requires=["0 <= ids < E"],
)
def experts(x, w, ids, gate):
    return torch.einsum("tk,tjkn->tjn", x, w[ids.long()]) * gate[:, :, None]


@tfe.implements(
    "reach/moe-sorted-table@1.0:experts",
    grid=("cdiv(2 * T + E * (BM - 1), BM)",),
    bind={"BM": 16},
    layout={"Routes": tfe.layout.sorted_by_expert("ids", "E", "BM", owners="Owners", used="Used")},
)
@triton.jit
def expert_kernel(X, W, Gate, Y, Routes, Owners, Used, T, K, BM: tl.constexpr):
    block = tl.program_id(0)
    if block * BM >= tl.load(Used):
        return
    route = tl.load(Routes + block * BM + tl.arange(0, BM))
    real = route < 2 * T
    expert = tl.load(Owners + block)
    n = tl.arange(0, 32)
    total = tl.zeros((BM, 32), tl.float32)
    for first in range(0, K, 16):
        k = first + tl.arange(0, 16)
        x = tl.load(
            X + (route // 2)[:, None] * K + k[None, :], real[:, None] & (k[None, :] < K), 0.0
        )
        w = tl.load(W + (expert * K + k[:, None]) * 32 + n[None, :], k[:, None] < K, 0.0)
        total += tl.dot(x, w, input_precision="ieee")
    total *= tl.load(Gate + route, real, 0.0)[:, None]
    tl.store(Y + route[:, None] * 32 + n[None, :], total, real[:, None])
