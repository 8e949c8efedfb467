# expect: FAILED RACE|MISMATCH
# why: the four slices update the output with a load and a store, so programs that overlap in time lose updates
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.v_proj",
    grid=("cdiv(T, BLOCK_M)", "N // BLOCK_N", "SPLITS"),
    bind={"BLOCK_M": 16, "BLOCK_N": 128, "BLOCK_K": 128, "SPLITS": 4},
    assume=["zeros(y_ptr)"],
    dtypes={"y_ptr": "fp32"},
)
@triton.jit
def split_k_matmul_kernel(
    x_ptr,
    w_ptr,
    y_ptr,
    T,
    N: tl.constexpr,
    K: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    SPLITS: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    cols = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(tl.program_id(2) * BLOCK_K, K, SPLITS * BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        x = tl.load(x_ptr + rows * K + ks[None, :], mask=rows < T, other=0.0)
        w = tl.load(w_ptr + cols * K + ks[:, None])
        acc = tl.dot(x, w, acc)
    out = y_ptr + rows * N + cols
    tl.store(out, (tl.load(out, mask=rows < T) + acc).to(y_ptr.dtype.element_ty), mask=rows < T)
