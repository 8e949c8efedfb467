# expect: PROVED
# why: the last program of a row to arrive adds up the parts of all
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/last-arrival-mean@1.0")


@spec.node(
    "f", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M]"}, dims={"M": (1, 512), "N": (1, 256)}
)
def f(x):
    return x.mean(1)


@tfe.implements(
    "proved/last-arrival-mean@1.0:f",
    grid=("M", "cdiv(N, 16)"),
    bind={"Parts": tfe.scratch("fp32[M, 16]"), "Done": tfe.scratch("i32[M]")},
    assume=["zeros(Done)"],
)
@triton.jit
def kernel(X, Y, Parts, Done, N):
    row, split, lanes = tl.program_id(0), tl.program_id(1), tl.arange(0, 16)
    cols = split * 16 + lanes
    part = tl.sum(tl.load(X + row * N + cols, mask=cols < N, other=0.0))
    tl.store(Parts + row * 16 + split, part)
    tl.debug_barrier()
    if tl.atomic_add(Done + row, 1) == tl.num_programs(1) - 1:
        parts = tl.load(Parts + row * 16 + lanes, mask=lanes < tl.num_programs(1), other=0.0)
        tl.store(Y + row, tl.sum(parts) / N)
