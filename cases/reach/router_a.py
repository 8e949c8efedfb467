# expect: PROVED
# why: four rounds of argmax over a softmax, renormalised; only the weights are returned, so ties do not matter
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/router-a-4786@1.0")


@spec.node(
    "route",
    inputs={"logits": "fp32[T, E]"},
    outputs={"weights": "fp32[T, K]"},
    dims={"T": (1, 65536), "E": (4, 64), "K": 4},
)
def route(logits, K):
    top = torch.topk(logits.softmax(-1), K, dim=-1).values
    return top / top.sum(-1, keepdim=True)


@tfe.implements("reach/router-a-4786@1.0:route", grid=("T",), bind={"BLOCK_E": 64})
@triton.jit
def route_kernel(logits_ptr, weights_ptr, E, K: tl.constexpr, BLOCK_E: tl.constexpr):
    token = tl.program_id(0)
    experts = tl.arange(0, BLOCK_E)
    logits = tl.load(logits_ptr + token * E + experts, mask=experts < E, other=float("-inf"))
    probs = tl.exp(logits - tl.max(logits, 0))
    probs = tl.where(experts < E, probs / tl.sum(probs, 0), -1.0)
    ranks = tl.arange(0, K)
    picked = tl.zeros([K], tl.float32)
    for rank in tl.static_range(K):
        best, winner = tl.max(probs, 0, return_indices=True)
        picked = tl.where(ranks == rank, best, picked)
        probs = tl.where(experts == winner, -1.0, probs)
    tl.store(weights_ptr + token * K + ranks, picked / tl.sum(picked, 0))
