# expect: PROVED
# why: a select on the sign holds for every slope
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/leaky-relu-aaf8@1.0")


@spec.node(
    "leaky_relu",
    inputs={"x": "fp32[N]", "slope": "fp32"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**30)},
)
def leaky_relu(x, slope):
    return x.clamp(min=0) + slope * x.clamp(max=0)


@tfe.implements(
    "ops/leaky-relu-aaf8@1.0:leaky_relu", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": [256, 1024]}
)
@triton.jit
def leaky_relu_kernel(X, Y, slope, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < N
    x = tl.load(X + offs, mask=mask)
    y = tl.where(x >= 0, x, slope * x)
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=mask)
