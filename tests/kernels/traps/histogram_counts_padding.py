# expect: FAILED MISMATCH
# why: the masked lanes are counted in bin 0
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/histogram_counts_padding@1.0")


@spec.node(
    "histogram",
    inputs={"ids": "i32[N]"},
    outputs={"y": "i32[E]"},
    dims={"N": (1, 2**20), "E": (1, 64)},
    requires=["0 <= ids < E"],
)
def histogram(ids, E):
    return F.one_hot(ids.long(), E).sum(0)


@tfe.implements(
    "traps/histogram_counts_padding@1.0:histogram", grid=("cdiv(N, 256)",), assume=["zeros(Y)"]
)
@triton.jit
def expert_histogram(Ids, Y, N, E):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    h = tl.histogram(tl.load(Ids + i, i < N, 0), 64)
    e = tl.arange(0, 64)
    tl.atomic_add(Y + e, h, e < E)
