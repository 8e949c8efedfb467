# expect: FAILED
# why: a factor keeps the order only if it is positive
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/argmax_before_a_scale_of_any_sign@1.0")


@spec.node(
    "scaled",
    inputs={"x": "fp32[M, N]", "s": "fp32[M]"},
    outputs={"ids": "i32[M]"},
    dims={"M": (1, 4096), "N": (4, 64)},
    requires=["-2 <= s <= 2"],
)
def scaled(x, s):
    return (x * s[:, None]).argmax(-1)


@tfe.implements("tests/argmax_before_a_scale_of_any_sign@1.0:scaled", grid=("M",))
@triton.jit
def before_scaling(X, S, Ids, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    tl.store(Ids + tl.program_id(0), tl.argmax(x, 0))
