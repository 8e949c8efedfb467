# expect: PROVED
# why: all threads have read the length before one overwrites it
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/barrier_scalar_counter@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, 4096]", "count": "fp32[M]"},
    outputs={"y": "fp32[M, 4096]", "after": "fp32[M]"},
    dims={"M": (1, 65536)},
)
def ref(x, count):
    return x + count[:, None], count + 1


@tfe.implements(
    "sound/barrier_scalar_counter@1.0:ref", grid=("M",), bind={"Count": "count -> after"}
)
@triton.jit
def kernel(X, Count, Y):
    at = tl.program_id(0) * 4096 + tl.arange(0, 4096)
    step = tl.load(Count + tl.program_id(0))
    tl.store(Y + at, tl.load(X + at) + step)
    tl.debug_barrier()
    tl.store(Count + tl.program_id(0), step + 1)
