# expect: FAILED PRECISION
# why: 1e-8 becomes 0 in fp16, so 0 / 0 gives NaN
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/safe-divide-half-7848@1.0")


@spec.node(
    "safe_divide",
    inputs={"x": "fp16[N]", "d": "fp16[N]"},
    outputs={"y": "fp16[N]"},
    dims={"N": (1, 2**30)},
)
def safe_divide(x, d):
    return x / (d.abs() + 1e-8)


@tfe.implements(
    "ops/safe-divide-half-7848@1.0:safe_divide", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 1024}
)
@triton.jit
def safe_divide_kernel(X, D, Y, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < N
    x = tl.load(X + offs, mask=mask)
    d = tl.load(D + offs, mask=mask)
    eps = tl.full([BLOCK], 1e-8, dtype=tl.float32).to(d.dtype)
    y = x / (tl.abs(d) + eps)
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=mask)
