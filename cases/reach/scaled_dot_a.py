# expect: PROVED
# why: MXFP8 by MXFP8 through tl.dot_scaled, with an e8m0 scale for each 32 values of K on both sides
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/scaled-dot-a-50b0@1.0")


@spec.node(
    "mx_matmul",
    inputs={
        "a": "fp8e4m3[M, K]",
        "a_exp": "u8[M, K // 32]",
        "b": "fp8e4m3[N, K]",
        "b_exp": "u8[N, K // 32]",
    },
    outputs={"c": "fp32[M, N]"},
    dims={"M": (1, 16384), "N": (1, 16384), "K": (32, 16384)},
    requires=["K % 32 == 0", "100 <= a_exp <= 150", "100 <= b_exp <= 150"],
)
def mx_matmul(a, a_exp, b, b_exp):
    def widen(q, exponent):
        return q.float() * torch.exp2(exponent.float() - 127).repeat_interleave(32, dim=1)

    return widen(a, a_exp) @ widen(b, b_exp).T


@tfe.implements(
    "reach/scaled-dot-a-50b0@1.0:mx_matmul",
    grid=("cdiv(M, BM)", "cdiv(N, BN)"),
    bind={"BM": 64, "BN": 64, "BK": 64},
)
@triton.jit
def mx_matmul_kernel(
    a_ptr,
    a_exp_ptr,
    b_ptr,
    b_exp_ptr,
    c_ptr,
    M,
    N,
    K,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
):
    rm = tl.program_id(0) * BM + tl.arange(0, BM)
    rn = tl.program_id(1) * BN + tl.arange(0, BN)
    blocks = K // 32
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        rk = step * BK + tl.arange(0, BK)
        rs = step * (BK // 32) + tl.arange(0, BK // 32)
        a = tl.load(
            a_ptr + rm[:, None] * K + rk[None, :],
            mask=(rm[:, None] < M) & (rk[None, :] < K),
            other=0.0,
        )
        b = tl.load(
            b_ptr + rn[None, :] * K + rk[:, None],
            mask=(rn[None, :] < N) & (rk[:, None] < K),
            other=0.0,
        )
        sa = tl.load(
            a_exp_ptr + rm[:, None] * blocks + rs[None, :],
            mask=(rm[:, None] < M) & (rs[None, :] < blocks),
            other=127,
        )
        sb = tl.load(
            b_exp_ptr + rn[:, None] * blocks + rs[None, :],
            mask=(rn[:, None] < N) & (rs[None, :] < blocks),
            other=127,
        )
        acc = tl.dot_scaled(a, sa, "e4m3", b, sb, "e4m3", acc)
    tl.store(c_ptr + rm[:, None] * N + rn[None, :], acc, mask=(rm[:, None] < M) & (rn[None, :] < N))
