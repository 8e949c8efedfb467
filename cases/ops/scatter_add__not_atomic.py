# expect: FAILED RACE
# why: load, add and store lose an update when two tokens share an id
# witness: T=2 V=1 D=2
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/scatter-add-5d1b@1.0")


@spec.node(
    "scatter_add",
    inputs={"src": "fp32[T, D]", "ids": "i64[T]"},
    outputs={"out": "fp32[V, D]"},
    dims={"T": (1, 2**20), "V": (1, 262144), "D": (1, 8192)},
    requires=["0 <= ids < V"],
)
def scatter_add(src, ids, V, D):
    return src.new_zeros(V, D).index_add(0, ids, src)


@tfe.implements(
    "ops/scatter-add-5d1b@1.0:scatter_add",
    grid=("T", "cdiv(D, BLOCK)"),
    bind={"BLOCK": 256},
    assume=["zeros(Out)"],
)
@triton.jit
def scatter_add_kernel(Src, Ids, Out, D, BLOCK: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = cols < D
    values = tl.load(Src + token * D + cols, mask=mask)
    dst = Out + tl.load(Ids + token) * D + cols
    tl.store(dst, tl.load(dst, mask=mask) + values, mask=mask)
