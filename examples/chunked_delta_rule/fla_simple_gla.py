# expect: PROVED
# why: Mamba-2's SSD in three launches: a decay for each head and token, and no triangular system
# needs: fla-core==0.6.2
import torch

import theformalera as tfe

spec = tfe.Spec("fla/simple_gla@1.0")

ROWS, GATE, STATE = "bf16[B, T, 16, 128]", "fp32[B, T, 16]", "fp32[B, 16, 128, 128]"
TOKENS = {"q": ROWS, "k": ROWS, "v": ROWS, "g": GATE}


@spec.node(
    "ssd",
    inputs={**TOKENS, "initial_state": STATE},
    outputs={"o": ROWS, "final_state": STATE},
    dims={"B": 4, "T": (1, 262144)},
    requires=["g <= 0"],
    constants={"scale": 128**-0.5},
)
def ssd(q, k, v, g, initial_state, scale):
    def step(state, q, k, v, g):
        state = state * g.exp()[..., None, None] + k[..., None] * v[..., None, :]
        return state, scale * torch.einsum("bhk,bhkv->bhv", q, state)

    return tfe.scan(step, initial_state, (q, k, v, g), dim=1)[::-1]


tfe.matches(
    "fla/simple_gla@1.0:ssd",
    inputs=TOKENS,
    keywords={"initial_state": STATE, "output_final_state": tfe.literal(True)},
    assume=[f"contiguous({name})" for name in (*TOKENS, "initial_state")],
)(tfe.function("fla.ops.simple_gla.chunk:chunk_simple_gla"))
