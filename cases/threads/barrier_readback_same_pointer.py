# expect: FAILED RACE
# why: beside an fp16 store, the read-back gets 8 elements a thread and the store 4, so threads read what other warps write, with no barrier
# witness: M=1
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("outside/readback@1.0")


@spec.node(
    "both",
    inputs={"x": "fp32[M, 1024]"},
    outputs={"s": "fp32[M, 1024]", "y": "fp16[M, 1024]"},
    dims={"M": (1, 4096)},
)
def both(x):
    return 2 * x, 2 * x


@tfe.implements(
    "outside/readback@1.0:both",
    grid=("M",),
    assume=["contiguous(X)", "contiguous(S)", "contiguous(Y)"],
)
@triton.jit
def kernel(X, S, Y):
    offs = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    kept = S + offs
    tl.store(kept, 2 * tl.load(X + offs))
    tl.store(Y + offs, tl.load(kept))
