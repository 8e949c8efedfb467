# expect: PROVED
# why: the last program to reach a counter merges what all have left
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/arrivals@1.0")
SIZES = {"M": (1, 4096), "N": (1, 8192)}


@spec.node("lse", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M]"}, dims=SIZES)
def lse(x):
    return torch.logsumexp(x, 1)


@spec.node("column_mean", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[N]"}, dims=SIZES)
def column_mean(x):
    return x.mean(0)


@tfe.implements(
    "proved/arrivals@1.0:lse",
    grid=("M", "cdiv(N, 256)"),
    bind={
        "Tops": tfe.scratch("fp32[M, 32]"),
        "Sums": tfe.scratch("fp32[M, 32]"),
        "Count": tfe.scratch("i32[M]"),
    },
    assume=["zeros(Count)"],
)
@triton.jit
def merge_scalars(X, Y, Tops, Sums, Count, N):
    row, split, splits = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    cols = split * 256 + tl.arange(0, 256)
    x = tl.load(X + row * N + cols, mask=cols < N, other=-float("inf"))
    tl.store(Tops + row * 32 + split, tl.max(x))
    tl.store(Sums + row * 32 + split, tl.sum(tl.exp(x - tl.max(x))))
    if tl.atomic_add(Count + row, 1) == splits - 1:
        each = tl.arange(0, 32)
        tops = tl.load(Tops + row * 32 + each, mask=each < splits, other=-float("inf"))
        sums = tl.load(Sums + row * 32 + each, mask=each < splits, other=0.0)
        tl.store(Y + row, tl.max(tops) + tl.log(tl.sum(sums * tl.exp(tops - tl.max(tops)))))
        tl.atomic_xchg(Count + row, 0)


@tfe.implements(
    "proved/arrivals@1.0:column_mean",
    grid=("cdiv(N, 128)", 4),
    bind={"Parts": tfe.scratch("fp32[4, N]"), "Count": tfe.scratch("i32[64]")},
    assume=["zeros(Count)"],
)
@triton.jit
def merge_tiles(X, Y, Parts, Count, M, N):
    cols, split = tl.program_id(0) * 128 + tl.arange(0, 128), tl.program_id(1)
    part = tl.zeros([128], tl.float32)
    for row in range(split, M, 4):
        part += tl.load(X + row * N + cols, mask=cols < N, other=0.0)
    tl.store(Parts + split * N + cols, part, mask=cols < N)
    tl.debug_barrier()
    if tl.atomic_add(Count + tl.program_id(0), 1, sem="acq_rel") + 1 < 4:
        return
    whole = tl.zeros([128], tl.float32)
    for other in range(4):
        whole += tl.load(Parts + other * N + cols, mask=cols < N, cache_modifier=".cg")
    tl.store(Y + cols, whole / M, mask=cols < N)
    tl.store(Count + tl.program_id(0), 0)


@tfe.implements(
    "proved/arrivals@1.0:column_mean",
    grid=("cdiv(N, 128)", "cdiv(M, 16)"),
    bind={"Count": tfe.scratch("i32[64]")},
    assume=["zeros(Count)", "zeros(Y)"],
)
@triton.jit
def scale_in_place(X, Y, Count, M, N):
    cols = tl.program_id(0) * 128 + tl.arange(0, 128)
    rows = tl.program_id(1) * 16 + tl.arange(0, 16)[:, None]
    x = tl.load(X + rows * N + cols, mask=(rows < M) & (cols < N), other=0.0)
    tl.atomic_add(Y + cols, tl.sum(x, 0), mask=cols < N, sem="relaxed")
    tl.debug_barrier()
    mine = tl.minimum(16, M - tl.program_id(1) * 16)
    last = tl.atomic_add(Count + tl.program_id(0), mine) + mine == M
    tl.store(Y + cols, tl.load(Y + cols, mask=last & (cols < N)) / M, mask=last & (cols < N))
