# expect: FAILED RACE
# why: one program may clear what another has finished
# gap: kernel: no counterexample is found
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/programs-clear-then-store@1.0")


@spec.node("op", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[1]"}, dims={"N": (1, 64)})
def op(x):
    return x[:1].clone()


@tfe.implements("traps/programs-clear-then-store@1.0:op", grid=("N",))
@triton.jit
def kernel(x_ptr, y_ptr):
    tl.store(y_ptr, 0.0)
    tl.store(y_ptr, tl.load(x_ptr))
