# expect: FAILED UNWRITTEN|UNDEFINED
# why: the last group is taken to be full height, so some of its tiles get no program
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_proj",
    grid=("cdiv(T, BLOCK_M) * (N // BLOCK_N)",),
    bind={"BLOCK_M": 64, "BLOCK_N": 256, "BLOCK_K": 64, "GROUP": 8},
)
@triton.jit
def grouped_matmul_kernel(
    x_ptr,
    w_ptr,
    y_ptr,
    stride_x,
    stride_w,
    stride_y,
    T,
    N,
    K,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP: tl.constexpr,
):
    per_group = GROUP * (N // BLOCK_N)
    first = tl.program_id(0) // per_group * GROUP
    within = tl.program_id(0) % per_group
    height = GROUP
    rows = ((first + within % height) * BLOCK_M + tl.arange(0, BLOCK_M)).to(tl.int64)[:, None]
    cols = (within // height * BLOCK_N + tl.arange(0, BLOCK_N)).to(tl.int64)[None, :]
    ks = tl.arange(0, BLOCK_K)

    x_tile = x_ptr + rows * stride_x + ks[None, :]
    w_tile = w_ptr + cols * stride_w + ks[:, None]
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for _ in range(K // BLOCK_K):
        acc = tl.dot(tl.load(x_tile, mask=rows < T, other=0.0), tl.load(w_tile), acc)
        x_tile += BLOCK_K
        w_tile += BLOCK_K
    tl.store(y_ptr + rows * stride_y + cols, acc.to(y_ptr.dtype.element_ty), mask=rows < T)
