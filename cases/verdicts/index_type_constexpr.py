# expect: PROVED
# why: row offsets are made in the 32-bit index type
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/index_type_constexpr@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 1024), "N": (2, 1024)},
)
def ref(x):
    return 2 * x


@tfe.implements("sound/index_type_constexpr@1.0:ref", grid=("M",), bind={"INDEX": tl.int32})
@triton.jit
def kernel(X, Y, N: tl.constexpr, INDEX: tl.constexpr):
    cols = tl.arange(0, 1024)
    row = tl.program_id(0).to(INDEX)
    at = row * N + cols
    tl.store(Y + at, 2 * tl.load(X + at, cols < N), cols < N)
