# expect: UNKNOWN UNSUPPORTED
# why: the annotation makes Triton read i64 indices as pairs of i32
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/narrow_pointer@1.0")


@spec.node(
    "f",
    inputs={"x": "i64[N]"},
    outputs={"y": "i64[N]"},
    dims={"N": (1, 64)},
    requires=["0 <= x < 100"],
)
def f(x):
    return x.clone()


@tfe.implements("tests/narrow_pointer@1.0:f", grid=("N",))
@triton.jit
def kernel(X: tl.pointer_type(tl.int32), Y):
    tl.store(Y + tl.program_id(0), tl.load(X + tl.program_id(0)))
