# expect: FAILED MISMATCH
# why: the masked lanes hold a value that a bin counts
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/padding_matches_a_bin@1.0")


@spec.node(
    "atomic_histogram",
    inputs={"ids": "i32[N]"},
    outputs={"c": "i32[E]"},
    dims={"N": (1, 65536), "E": 64},
    requires=["0 <= ids < E"],
)
def atomic_histogram_spec(ids, E):
    return (ids[:, None] == torch.arange(E)).sum(0)


@tfe.implements(
    "traps/padding_matches_a_bin@1.0:atomic_histogram", grid=("cdiv(N, 256)",), assume=["zeros(c)"]
)
@triton.jit
def atomic_histogram(ids, c, N, E: tl.constexpr):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    e = tl.arange(0, E)
    x = tl.load(ids + i, mask=i < N, other=63)
    tl.atomic_add(c + e, tl.sum((x[:, None] == e[None, :]).to(tl.int32), 0))
