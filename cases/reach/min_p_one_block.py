# expect: PROVED
# why: logits below the cut become -inf, as in the spec
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("own/min_p@1.0")


@spec.node(
    "min_p",
    inputs={"x": "fp32[T, V]", "min_p": "fp32[T]"},
    outputs={"y": "fp32[T, V]"},
    dims={"T": (1, 1024), "V": (1, 4096)},
    requires=["0 < min_p <= 1"],
)
def min_p(x, min_p):
    return x.masked_fill(x < x.amax(-1, keepdim=True) + min_p.log()[:, None], -torch.inf)


@tfe.implements("own/min_p@1.0:min_p", grid=("T",), bind={"BLOCK": 4096})
@triton.jit
def min_p_kernel(X, min_p, Y, V, BLOCK: tl.constexpr):
    at = tl.program_id(0) * V + tl.arange(0, BLOCK)
    live = tl.arange(0, BLOCK) < V
    x = tl.load(X + at, mask=live, other=float("-inf"))
    cut = tl.max(x) + tl.log(tl.load(min_p + tl.program_id(0)))
    tl.store(Y + at, tl.where(x < cut, float("-inf"), x), mask=live)
