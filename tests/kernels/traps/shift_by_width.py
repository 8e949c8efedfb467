# expect: FAILED OVERFLOW
# why: the shift may be 32
# gap: kernel: no counterexample is found
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/shift-by-width@1.0")


@spec.node(
    "op",
    inputs={"x": "i32[N]"},
    outputs={"y": "i32[N]"},
    dims={"N": (1, 64)},
    requires=["0 <= x <= 32"],
)
def op(x):
    return x * 0


@tfe.implements("traps/shift-by-width@1.0:op", grid=(1,), bind={"BLOCK": 64})
@triton.jit
def kernel(x_ptr, y_ptr, N, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < N, other=0)
    y = (x * 0) << x
    tl.store(y_ptr + i, y, mask=i < N)
