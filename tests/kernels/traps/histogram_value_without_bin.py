# expect: UNKNOWN
# why: a value of -1 has no bin, and Triton does not promise to drop it
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/histogram_value_without_bin@1.0")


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
    "traps/histogram_value_without_bin@1.0:histogram", grid=("cdiv(N, 256)",), assume=["zeros(Y)"]
)
@triton.jit
def expert_histogram(Ids, Y, N, E):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    h = tl.histogram(tl.load(Ids + i, i < N, -1), 64)
    e = tl.arange(0, 64)
    tl.atomic_add(Y + e, h, e < E)
