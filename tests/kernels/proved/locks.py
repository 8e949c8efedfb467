# expect: PROVED
# why: each holder of a spin lock adds its part to a total, or raises a maximum
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/locks@1.0")
SIZES = {"M": (1, 4096), "N": (1, 1024)}


@spec.node("column_sum", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[N]"}, dims=SIZES)
def column_sum(x):
    return x.sum(0)


@spec.node("total", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[1]"}, dims=SIZES)
def total(x):
    return x.sum().reshape(1)


@spec.node(
    "raised", inputs={"x": "fp32[M, N]", "top": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims=SIZES
)
def raised(x, top):
    return torch.maximum(top, x.amax(0))


@triton.jit
def add_by_groups(X, Parts, Lock, N, GROUPS: tl.constexpr, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    part = tl.load(X + row * N + cols, mask=cols < N, other=0.0)
    Lock += row % GROUPS
    Parts += row % GROUPS * N + cols
    while tl.atomic_cas(Lock, 0, 1) == 1:
        pass
    seen = tl.load(Lock + GROUPS)
    tl.debug_barrier()
    if seen == 0:
        tl.atomic_xchg(Lock + GROUPS, 1)
    else:
        part += tl.load(Parts, mask=cols < N)
    tl.store(Parts, part, mask=cols < N)
    tl.debug_barrier()
    tl.atomic_xchg(Lock, 0)


@triton.jit
def add_groups(Parts, Y, M, N, GROUPS: tl.constexpr, BLOCK: tl.constexpr):
    groups, cols = tl.arange(0, GROUPS)[:, None], tl.arange(0, BLOCK)
    parts = tl.load(Parts + groups * N + cols, mask=(groups < M) & (cols < N), other=0.0)
    tl.store(Y + cols, tl.sum(parts, 0), mask=cols < N)


FIXED = {"Parts": "parts", "GROUPS": 8, "BLOCK": 1024}
tfe.pipeline(
    "proved/locks@1.0:column_sum",
    stages=[
        tfe.stage(add_by_groups, grid=("M",), bind={**FIXED, "Lock": tfe.scratch("i32[16]")}),
        tfe.stage(add_groups, grid=(1,), bind=FIXED),
    ],
    buffers={"parts": "fp32[8, N]"},
    assume=["zeros(Lock)"],
)


@triton.jit
def take(Lock):
    while tl.atomic_xchg(Lock, 1, sem="acquire") != 0:
        pass


@tfe.implements(
    "proved/locks@1.0:column_sum",
    grid=(7,),
    bind={"Lock": tfe.scratch("i32[1]"), "Count": tfe.scratch("i32[1]"), "BLOCK": 256},
    assume=["zeros(Lock)", "zeros(Count)"],
)
@triton.jit
def counted_holders(X, Y, Lock, Count, M, N, BLOCK: tl.constexpr):
    for row in range(tl.program_id(0), M, tl.num_programs(0)):
        take(Lock)
        before = tl.atomic_add(Count, 1)
        for start in range(0, N, BLOCK):
            cols = start + tl.arange(0, BLOCK)
            old = tl.load(Y + cols, mask=(cols < N) & (before > 0), other=0.0)
            tl.store(Y + cols, old + tl.load(X + row * N + cols, mask=cols < N), mask=cols < N)
        tl.debug_barrier()
        tl.atomic_cas(Lock, 1, 0, sem="release")


@tfe.implements(
    "proved/locks@1.0:total",
    grid=("M",),
    bind={"Lock": tfe.scratch("i32[1]"), "BLOCK": 1024},
    assume=["zeros(Lock)", "zeros(Y)"],
)
@triton.jit
def one_thread_needs_no_barrier(X, Y, Lock, N, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    part = tl.sum(tl.load(X + tl.program_id(0) * N + cols, mask=cols < N, other=0.0))
    busy = 1
    while busy == 1:
        busy = tl.atomic_cas(Lock, 0, 1)
    tl.store(Y, tl.load(Y) + part)
    tl.atomic_xchg(Lock, 0)


@tfe.implements(
    "proved/locks@1.0:raised",
    grid=("M", "cdiv(N, 128)"),
    bind={"Y": "top -> y", "Locks": tfe.scratch("i32[8]"), "BLOCK": 128},
    assume=["zeros(Locks)"],
)
@triton.jit
def running_maximum(X, Y, Locks, N, BLOCK: tl.constexpr):
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + tl.program_id(0) * N + cols, mask=cols < N)
    take(Locks + tl.program_id(1))
    tl.store(Y + cols, tl.maximum(tl.load(Y + cols, mask=cols < N), x), mask=cols < N)
    tl.debug_barrier()
    tl.atomic_xchg(Locks + tl.program_id(1), 0)
