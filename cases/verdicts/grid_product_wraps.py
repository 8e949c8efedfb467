# expect: FAILED GRID|UNWRITTEN
# why: the launcher tests gridX * gridY * gridZ > 0 in a C int, so 2**31 programs launch nothing
# witness: M=65536 N=32768
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("outside/grid-product@1.0")


@spec.node(
    "twice",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**16), "N": (1, 2**15)},
)
def twice(x):
    return 2 * x


@tfe.implements(
    "outside/grid-product@1.0:twice", grid=("M", "N"), assume=["contiguous(X)", "contiguous(Y)"]
)
@triton.jit
def kernel(X, Y, N):
    at = tl.program_id(0).to(tl.int64) * N + tl.program_id(1)
    tl.store(Y + at, 2 * tl.load(X + at))
