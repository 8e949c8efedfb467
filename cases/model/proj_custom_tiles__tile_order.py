# expect: FAILED MISMATCH
# why: tiles are walked with the output dim fastest, but were packed with the reduction dim fastest
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


def tiled_offset(n, k, K):
    tile = n // 128 * (K // 64) + k // 64
    return (tile * 128 + n % 128) * 64 + k % 64


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_proj",
    grid=("cdiv(T, BLOCK_M)", "N // TILE_N"),
    bind={"BLOCK_M": 32, "TILE_N": 128, "TILE_K": 64},
    layout={"w_ptr": tfe.layout.custom("proj_custom_tiles__tile_order:tiled_offset")},
)
@triton.jit
def packed_matmul_kernel(
    x_ptr,
    w_ptr,
    y_ptr,
    T,
    N: tl.constexpr,
    K: tl.constexpr,
    BLOCK_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    tile_n = tl.program_id(1)
    ns = tl.arange(0, TILE_N)[None, :]
    ks = tl.arange(0, TILE_K)
    acc = tl.zeros((BLOCK_M, TILE_N), tl.float32)
    for tile_k in range(K // TILE_K):
        tile = tile_k * (N // TILE_N) + tile_n
        x = tl.load(x_ptr + rows * K + tile_k * TILE_K + ks[None, :], mask=rows < T, other=0.0)
        w = tl.load(w_ptr + tile * (TILE_N * TILE_K) + ns * TILE_K + ks[:, None])
        acc = tl.dot(x, w, acc)
    tl.store(y_ptr + rows * N + tile_n * TILE_N + ns, acc.to(y_ptr.dtype.element_ty), mask=rows < T)
