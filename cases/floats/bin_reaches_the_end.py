# expect: PROVED
# why: the bin is clamped to the last
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/bin_reaches_the_end@1.0")


@spec.node(
    "ref",
    inputs={"u": "fp32[N]", "table": "fp32[1024]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**20)},
    requires=["0 <= u < 1"],
)
def ref(u, table):
    return table[(u * 1024).long()]


@tfe.implements("sound/bin_reaches_the_end@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(U, Table, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    u = tl.load(U + i, i < N, 0.0)
    tl.store(Y + i, tl.load(Table + (u * 1024).to(tl.int32)), i < N)
