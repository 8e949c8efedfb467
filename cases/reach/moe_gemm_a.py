# expect: PROVED
# why: expert GEMM over routes that the host sorts by expert and pads to whole tiles; the spec knows only the routing
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/moe-gemm-a-19c9@1.0")


TILE = 16
TILES = "cdiv(T * TOPK, 16) + E"


@spec.node(
    "experts",
    inputs={
        "x": "bf16[T, K]",
        "w": "bf16[E, N, K]",
        "ids": "i32[T, TOPK]",
        "gate": "fp32[T, TOPK]",
    },
    outputs={"y": "bf16[T, TOPK, N]"},
    dims={"T": (1, 16384), "E": (1, 256), "N": (1, 4096), "K": (1, 8192), "TOPK": 2},
    requires=["0 <= ids < E"],
)
def experts(x, w, ids, gate):
    return torch.einsum("tk,tjnk->tjn", x, w[ids.long()]) * gate[:, :, None]


def padded_counts(ids, E):
    counts = torch.bincount(ids.flatten().long(), minlength=E)
    return counts, (counts + TILE - 1) // TILE * TILE


def sorted_routes(ids, T, TOPK, E):
    counts, padded = padded_counts(ids, E)
    expert, order = torch.sort(ids.flatten().long(), stable=True)
    gaps = (padded - counts).cumsum(0) - (padded - counts)
    table = torch.full((((T * TOPK + TILE - 1) // TILE + E) * TILE,), T * TOPK)
    table[torch.arange(T * TOPK) + gaps[expert]] = order
    return table.to(torch.int32)


def tile_experts(ids, T, TOPK, E):
    starts = torch.arange((T * TOPK + TILE - 1) // TILE + E) * TILE
    return torch.searchsorted(padded_counts(ids, E)[1].cumsum(0), starts, right=True).to(
        torch.int32
    )


def padded_total(ids, E):
    return padded_counts(ids, E)[1].sum().reshape(1).to(torch.int32)


@tfe.implements(
    "reach/moe-gemm-a-19c9@1.0:experts",
    grid=(TILES, "cdiv(N, BN)"),
    bind={
        "routes_ptr": tfe.derived(f"i32[({TILES}) * 16]", sorted_routes),
        "tile_expert_ptr": tfe.derived(f"i32[{TILES}]", tile_experts),
        "used_ptr": tfe.derived("i32[1]", padded_total),
        "num_routes": "T * TOPK",
        "BM": TILE,
        "BN": 32,
        "BK": 32,
    },
)
@triton.jit
def expert_gemm_kernel(
    x_ptr,
    w_ptr,
    gate_ptr,
    y_ptr,
    routes_ptr,
    tile_expert_ptr,
    used_ptr,
    num_routes,
    N,
    K,
    TOPK: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
):
    tile = tl.program_id(0)
    if tile * BM >= tl.load(used_ptr):
        return
    route = tl.load(routes_ptr + tile * BM + tl.arange(0, BM))
    real = route < num_routes
    expert = tl.load(tile_expert_ptr + tile).to(tl.int64)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    ks = tl.arange(0, BK)
    a_ptrs = x_ptr + (route // TOPK)[:, None] * K + ks[None, :]
    b_ptrs = w_ptr + expert * N * K + cols[None, :] * K + ks[:, None]
    acc = tl.zeros((BM, BN), tl.float32)
    for left in range(K, 0, -BK):
        a = tl.load(a_ptrs, mask=real[:, None] & (ks[None, :] < left), other=0.0)
        b = tl.load(b_ptrs, mask=(cols[None, :] < N) & (ks[:, None] < left), other=0.0)
        acc = tl.dot(a, b, acc)
        a_ptrs += BK
        b_ptrs += BK
    acc *= tl.load(gate_ptr + route, mask=real, other=0.0)[:, None]
    tl.store(
        y_ptr + route[:, None] * N + cols[None, :],
        acc.to(tl.bfloat16),
        mask=real[:, None] & (cols[None, :] < N),
    )
