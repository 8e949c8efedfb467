# expect: PROVED
# why: the library's own launcher and its five kernels equal the token-by-token recurrence
# needs: fla-core==0.6.2
import theformalera as tfe

KEYS, VALUES = "bf16[B, T, 16, 128]", "bf16[B, T, 48, 128]"
GATE, STATE = "fp32[B, T, 48]", "fp32[B, 48, 128, 128]"
delta_step = tfe.node("Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core")


def by_tokens(q, k, v, g, beta, initial_state, output_final_state):
    def step(state, *token):
        return delta_step(*token, state)[::-1]

    state, o = tfe.scan(step, initial_state, (q, k, v, g, beta), dim=1)
    return o.to(v.dtype), state


tfe.matches(
    by_tokens,
    inputs={"q": KEYS, "k": KEYS, "v": VALUES, "g": GATE, "beta": GATE},
    keywords={"initial_state": STATE, "output_final_state": tfe.literal(True)},
    dims={"B": (1, 64), "T": (1, 262144)},
)(tfe.function("fla.ops.gated_delta_rule.chunk:chunk_gated_delta_rule"))
