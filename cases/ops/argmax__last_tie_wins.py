# expect: FAILED MISMATCH
# why: a later block that only ties replaces the first maximum
# witness: M=1 N=257 fill.x=1
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/argmax-0aab@1.0")


@spec.node(
    "argmax",
    inputs={"x": "fp32[M, N]"},
    outputs={"index": "i64[M]"},
    dims={"M": (1, 65536), "N": (1, 262144)},
)
def argmax(x):
    return x.argmax(-1)


@tfe.implements("ops/argmax-0aab@1.0:argmax", grid=("M",), bind={"BLOCK": 256})
@triton.jit
def argmax_kernel(X, Index, stride_x, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    best = float("-inf")
    best_col = 0
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + row * stride_x + cols, mask=cols < N, other=float("-inf"))
        value, lane = tl.max(x, axis=0, return_indices=True)
        best_col = tl.where(value >= best, start + lane, best_col)
        best = tl.maximum(best, value)
    tl.store(Index + row, best_col.to(Index.dtype.element_ty))
