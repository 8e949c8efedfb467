# expect: FAILED COMPILE
# why: False is not None, so the branch is compiled and adds offsets to a None pointer
# witness: N=1 K=1
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matvec-optional-bias-4cef@1.0")


@spec.node(
    "matvec",
    inputs={"w": "fp16[N, K]", "x": "fp16[K]"},
    outputs={"y": "fp16[N]"},
    dims={"N": (1, 262144), "K": (1, 65536)},
)
def matvec(w, x):
    return torch.einsum("nk,k->n", w, x)


@tfe.implements(
    "ops/matvec-optional-bias-4cef@1.0:matvec",
    grid=("cdiv(N, BLOCK_N)",),
    bind={"Bias": None, "HAS_BIAS": False, "BLOCK_N": 8, "BLOCK_K": 128},
)
@triton.jit
def matvec_kernel(
    W,
    X,
    Bias,
    Y,
    N,
    K,
    stride_w,
    HAS_BIAS: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    rows = tl.program_id(0).to(tl.int64) * BLOCK_N + tl.arange(0, BLOCK_N)
    acc = tl.zeros([BLOCK_N], dtype=tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        mask = (rows[:, None] < N) & (ks[None, :] < K)
        w = tl.load(W + rows[:, None] * stride_w + ks[None, :], mask=mask, other=0.0)
        x = tl.load(X + ks, mask=ks < K, other=0.0)
        acc += tl.sum(w.to(tl.float32) * x.to(tl.float32)[None, :], axis=1)
    if HAS_BIAS is not None:
        acc += tl.load(Bias + rows, mask=rows < N).to(tl.float32)
    tl.store(Y + rows, acc.to(Y.dtype.element_ty), mask=rows < N)
