# expect: PROVED
# why: each element is read and then written by one program only
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/clamp-in-place-fe63@1.0")


@spec.node(
    "clamp",
    inputs={"x": "fp32[N]", "lo": "fp32", "hi": "fp32"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**30)},
    requires=["lo <= hi"],
)
def clamp(x, lo, hi):
    return x.clamp(lo, hi)


@tfe.implements(
    "ops/clamp-in-place-fe63@1.0:clamp",
    grid=("cdiv(N, BLOCK * UNROLL)",),
    bind={"X": "x -> y", "BLOCK": 256, "UNROLL": [1, 4]},
)
@triton.jit
def clamp_kernel(X, lo, hi, N, BLOCK: tl.constexpr, UNROLL: tl.constexpr):
    first = tl.program_id(0) * UNROLL
    for i in tl.static_range(UNROLL):
        offs = (first + i) * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(X + offs, mask=offs < N)
        tl.store(X + offs, tl.clamp(x, lo, hi).to(X.dtype.element_ty), mask=offs < N)
