# expect: FAILED ASSERTION
# why: Triton cannot see runs in rows % M, so the hint says every row is a multiple of 16, and it loads rows of stride 65 with 128-bit loads
# witness: M=2
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("outside/multiple-of@1.0")


@spec.node(
    "head", inputs={"x": "fp32[M, 65]"}, outputs={"y": "fp32[M, 64]"}, dims={"M": (1, 2**20)}
)
def head(x):
    return x[:, :64].clone()


@tfe.implements(
    "outside/multiple-of@1.0:head",
    grid=("cdiv(M, 16)",),
    assume=["contiguous(X)", "contiguous(Y)", "M >= 2"],
)
@triton.jit
def kernel(X, Y, M):
    rows, cols = tl.program_id(0) * 16 + tl.arange(0, 16), tl.arange(0, 64)
    wrapped = tl.multiple_of(rows % M, 16)
    x = tl.load(X + wrapped[:, None] * 65 + cols[None, :])
    tl.store(Y + rows[:, None] * 64 + cols[None, :], x, mask=rows[:, None] < M)
