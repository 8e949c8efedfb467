# expect: PROVED
# why: the loaded id is widened before it is multiplied by the row stride
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/embedding-2f81@1.0")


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
    "ops/embedding-2f81@1.0:embedding", grid=("T", "cdiv(D, BLOCK)"), bind={"BLOCK": 512}
)
@triton.jit
def embedding_kernel(Ids, Table, Out, stride_table, stride_out, D, BLOCK: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(Ids + token).to(tl.int64)
    values = tl.load(Table + row * stride_table + cols, mask=cols < D)
    tl.store(Out + token * stride_out + cols, values, mask=cols < D)
