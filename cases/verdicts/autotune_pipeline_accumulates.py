# expect: PROVED
# why: tuning restores the total between runs
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def clear(Out):
    tl.store(Out, 0.0)


@triton.autotune(
    [triton.Config({"BLOCK": b}) for b in (256, 1024)], key=["N"], restore_value=["Out"]
)
@triton.jit
def kernel(X, Out, N, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(Out, tl.sum(tl.load(X + i, i < N, 0.0)))


tfe.pipeline(
    "ops@1.0:total",
    stages=[
        tfe.stage(clear, grid=(1,), bind={"Out": "out"}),
        tfe.stage(kernel, grid=("cdiv(N, BLOCK)",)),
    ],
)
