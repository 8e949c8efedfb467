# expect: FAILED OVERFLOW|MISMATCH
# why: the i32 total wraps inside the atomic
# gap: kernel: no counterexample is found
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/atomic-sum-wraps@1.0")


@spec.node("op", inputs={"x": "i32[N]"}, outputs={"y": "i32[1]"}, dims={"N": (1, 64)})
def op(x):
    return x.sum(0, keepdim=True)


@tfe.implements("traps/atomic-sum-wraps@1.0:op", grid=("N",), assume=["zeros(y_ptr)"])
@triton.jit
def kernel(x_ptr, y_ptr):
    tl.atomic_add(y_ptr, tl.load(x_ptr + tl.program_id(0)))
