# expect: FAILED PRECISION
# why: equal over the reals, but x = 100 gives NaN
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/softmax-unshifted-d68c@1.0")


@spec.node(
    "softmax",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 4096)},
)
def softmax(x):
    return x.softmax(-1)


@tfe.implements(
    "ops/softmax-unshifted-d68c@1.0:softmax", grid=("M",), bind={"BLOCK": "next_power_of_2(N)"}
)
@triton.jit
def softmax_kernel(X, Y, N, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    offs = tl.program_id(0).to(tl.int64) * N + cols
    e = tl.exp(tl.load(X + offs, mask=cols < N, other=float("-inf")))
    y = e / tl.sum(e, axis=0)
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=cols < N)
