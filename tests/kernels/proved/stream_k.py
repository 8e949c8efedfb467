# expect: PROVED
# why: the steps of all rows or tiles are dealt evenly to the programs, which add up their parts
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/stream-k@1.0")
SIZES = {"M": (1, 4096), "N": (1, 4096), "K": (1, 8192)}


@spec.node(
    "matmul", inputs={"a": "fp16[M, K]", "b": "fp16[K, N]"}, outputs={"c": "fp32[M, N]"}, dims=SIZES
)
def matmul(a, b):
    return a.float() @ b.float()


@spec.node(
    "row_sum",
    inputs={"x": "fp32[M, K]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 4096), "K": (1, 8192)},
)
def row_sum(x):
    return x.sum(1)


@tfe.implements(
    "proved/stream-k@1.0:matmul",
    grid=("programs",),
    bind={"programs": tfe.free(1, 132), "TILE": 32},
    assume=["zeros(C)"],
)
@triton.jit
def by_atomics(A, B, C, M, N, K, programs, TILE: tl.constexpr):
    pid, across, steps = tl.program_id(0), tl.cdiv(N, TILE), tl.cdiv(K, TILE)
    total = tl.cdiv(M, TILE) * across * steps
    at = pid * (total // programs) + tl.minimum(pid, total % programs)
    end = (pid + 1) * (total // programs) + tl.minimum(pid + 1, total % programs)
    while at < end:
        stop = tl.minimum(at + (steps - at % steps), end)
        rows = at // steps // across * TILE + tl.arange(0, TILE)[:, None]
        cols = at // steps % across * TILE + tl.arange(0, TILE)[None, :]
        ks = at % steps * TILE + tl.arange(0, TILE)
        a, b = A + rows * K + ks[None, :], B + ks[:, None] * N + cols
        acc = tl.zeros([TILE, TILE], tl.float32)
        for _ in range(at, stop):
            x = tl.load(a, mask=(rows < M) & (ks[None, :] < K), other=0.0)
            acc += tl.dot(x, tl.load(b, mask=(ks[:, None] < K) & (cols < N), other=0.0))
            a, b, ks = a + TILE, b + TILE * N, ks + TILE
        tl.atomic_add(C + rows * N + cols, acc, mask=(rows < M) & (cols < N), sem="relaxed")
        at = stop


@tfe.implements("proved/stream-k@1.0:row_sum", grid=(12,), assume=["zeros(Y)"])
@triton.jit
def over_its_rows(X, Y, M, K):
    steps = tl.cdiv(K, 128)
    start = tl.program_id(0) * tl.cdiv(M * steps, 12)
    end = tl.minimum(start + tl.cdiv(M * steps, 12), M * steps)
    for row in range(start // steps, tl.cdiv(end, steps)):
        acc = tl.zeros([128], tl.float32)
        for step in range(tl.maximum(start - row * steps, 0), tl.minimum(end - row * steps, steps)):
            ks = step * 128 + tl.arange(0, 128)
            acc += tl.load(X + row * K + ks, mask=ks < K, other=0.0)
        tl.atomic_add(Y + row, tl.sum(acc))


@tfe.implements(
    "proved/stream-k@1.0:row_sum",
    grid=(12,),
    bind={"Sums": tfe.scratch("fp32[M]"), "Done": tfe.scratch("i32[M]")},
    assume=["zeros(Sums)", "zeros(Done)"],
)
@triton.jit
def last_one_stores(X, Y, Sums, Done, M, K):
    steps = tl.cdiv(K, 128)
    share = tl.cdiv(M * steps, tl.num_programs(0))
    at = tl.program_id(0) * share
    end = tl.minimum(at + share, M * steps)
    while at < end:
        row = at // steps
        stop = tl.minimum(end, (row + 1) * steps)
        acc = tl.zeros([128], tl.float32)
        for step in range(at, stop):
            ks = (step - row * steps) * 128 + tl.arange(0, 128)
            acc += tl.load(X + row * K + ks, mask=ks < K, other=0.0)
        tl.atomic_add(Sums + row, tl.sum(acc))
        tl.debug_barrier()
        if tl.atomic_add(Done + row, stop - at) + (stop - at) == steps:
            tl.store(Y + row, tl.load(Sums + row))
        at = stop
