# expect: FAILED
# why: 41 * (1 / 41) is just under 1 in fp32, so a row's first entry reads the row before
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/row_by_reciprocal@1.0")


@spec.node(
    "ref",
    inputs={"b": "fp32[M]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 1024), "N": (1, 1024)},
)
def ref(b, N):
    return b[:, None].expand(-1, N)


@tfe.implements("sound/row_by_reciprocal@1.0:ref", grid=("cdiv(M * N, 256)",))
@triton.jit
def kernel(B, Y, M, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    row = (i * (1.0 / N)).to(tl.int32)
    tl.store(Y + i, tl.load(B + row, i < M * N), i < M * N)
