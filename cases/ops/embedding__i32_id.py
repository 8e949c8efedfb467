# expect: FAILED OVERFLOW|OUT_OF_BOUNDS
# why: id * stride wraps in i32 for the late rows of a table above 2^31 elements
# witness: T=1 V=131073 D=16384 fill.ids=131072 program=0,0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/embedding-f5f9@1.0")


@spec.node(
    "embedding",
    inputs={"ids": "i32[T]", "table": "bf16[V, D]"},
    outputs={"out": "bf16[T, D]"},
    dims={"T": (1, 2**20), "V": (1, 262144), "D": (1, 16384)},
    requires=["0 <= ids < V"],
)
def embedding(ids, table):
    return table[ids]


@tfe.implements(
    "ops/embedding-f5f9@1.0:embedding", grid=("T", "cdiv(D, BLOCK)"), bind={"BLOCK": 512}
)
@triton.jit
def embedding_kernel(Ids, Table, Out, stride_table, stride_out, D, BLOCK: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(Ids + token)
    values = tl.load(Table + row * stride_table + cols, mask=cols < D)
    tl.store(Out + token * stride_out + cols, values, mask=cols < D)
