# expect: PROVED
# why: Gumbel-max over blocks of the vocabulary on raw logits; the spec normalises first, and both give a tie to the first token
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/sampling-b-eb3b@1.0")


@spec.node(
    "sample",
    inputs={"logits": "fp32[B, V]", "temperature": "fp32[B]", "uniform": "fp32[B, V]"},
    outputs={"token": "i64[B]"},
    dims={"B": (1, 4096), "V": (1, 262144)},
    requires=["temperature > 0", "0 < uniform < 1"],
)
def sample(logits, temperature, uniform):
    gumbel = -torch.log(-torch.log(uniform))
    return (F.log_softmax(logits / temperature[:, None], dim=-1) + gumbel).argmax(-1)


@tfe.implements("reach/sampling-b-eb3b@1.0:sample", grid=("B",), bind={"BLOCK": 256})
@triton.jit
def gumbel_max_kernel(Logits, Temperature, Uniform, Token, V, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    heat = tl.load(Temperature + row)
    best = float("-inf")
    winner = 0
    for start in range(0, V, BLOCK):
        ids = start + tl.arange(0, BLOCK)
        logits = tl.load(Logits + row * V + ids, mask=ids < V, other=float("-inf"))
        noise = -tl.log(-tl.log(tl.load(Uniform + row * V + ids, mask=ids < V, other=0.5)))
        score, place = tl.max(logits / heat + noise, 0, return_indices=True)
        if score > best:
            best = score
            winner = start + place
    tl.store(Token + row, winner.to(tl.int64))
