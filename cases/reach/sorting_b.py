# expect: PROVED
# why: a top-p cut by tl.sort and cumsum; all tokens that tie with the last one kept are kept, in the spec and in the kernel
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/sorting-b-2c4c@1.0")


@spec.node(
    "nucleus",
    inputs={"logits": "fp32[B, V]", "top_p": "fp32[B]"},
    outputs={"probs": "fp32[B, V]"},
    dims={"B": (1, 4096), "V": (1, 128)},
    requires=["0 < top_p <= 1"],
)
def nucleus(logits, top_p):
    probs = logits.softmax(-1)
    ranked = torch.sort(probs, dim=-1, descending=True).values
    dropped = ranked.cumsum(-1) - ranked >= top_p[:, None]
    cutoff = ranked.masked_fill(dropped, torch.inf).amin(-1, keepdim=True)
    kept = probs.masked_fill(probs < cutoff, 0.0)
    return kept / kept.sum(-1, keepdim=True)


@tfe.implements(
    "reach/sorting-b-2c4c@1.0:nucleus",
    grid=("B",),
    bind={"Logits": "logits", "TopP": "top_p", "Out": "probs", "BLOCK_V": 128},
)
@triton.jit
def nucleus_kernel(Logits, TopP, Out, V, BLOCK_V: tl.constexpr):
    seq = tl.program_id(0)
    tokens = tl.arange(0, BLOCK_V)
    z = tl.load(Logits + seq * V + tokens, mask=tokens < V, other=float("-inf"))
    e = tl.exp(z - tl.max(z, 0))
    p = e / tl.sum(e, 0)
    ranked = tl.sort(p, descending=True)
    ahead = tl.cumsum(ranked, 0) - ranked
    keep = (ahead < tl.load(TopP + seq)) & (tokens < V)
    cutoff = tl.min(tl.where(keep, ranked, 1.0), 0)
    p = tl.where(p >= cutoff, p, 0.0)
    tl.store(Out + seq * V + tokens, p / tl.sum(p, 0), mask=tokens < V)
