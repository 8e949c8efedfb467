# expect: PROVED
# why: each row is added to the result under the lock of its block of columns
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/locked-weighted-rows@1.0")


@spec.node(
    "f",
    inputs={"x": "fp32[M, N]", "w": "fp32[M]"},
    outputs={"y": "fp32[N]"},
    dims={"M": (1, 512), "N": (1, 256)},
)
def f(x, w):
    return w @ x


@tfe.implements(
    "proved/locked-weighted-rows@1.0:f",
    grid=("M", "cdiv(N, 32)"),
    bind={"Locks": tfe.scratch("i32[8]")},
    assume=["zeros(Locks)", "zeros(Y)"],
)
@triton.jit
def kernel(X, W, Y, Locks, N):
    row, block = tl.program_id(0), tl.program_id(1)
    cols = block * 32 + tl.arange(0, 32)
    part = tl.load(W + row) * tl.load(X + row * N + cols, mask=cols < N)
    while tl.atomic_cas(Locks + block, 0, 1) != 0:
        pass
    tl.store(Y + cols, part + tl.load(Y + cols, mask=cols < N), mask=cols < N)
    tl.debug_barrier()
    tl.atomic_xchg(Locks + block, 0)
