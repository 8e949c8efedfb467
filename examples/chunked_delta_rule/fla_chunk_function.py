# expect: PROVED
# why: the library's own launcher and its five kernels equal the token-by-token recurrence
# needs: fla-core==0.6.2
import theformalera as tfe

spec = tfe.Spec("fla/chunk_function@1.0")

KEYS, VALUES = "bf16[B, T, 16, 128]", "bf16[B, T, 48, 128]"
GATE, STATE = "fp32[B, T, 48]", "fp32[B, 48, 128, 128]"
TOKENS = {"q": KEYS, "k": KEYS, "v": VALUES, "g": GATE, "beta": GATE}
delta_step = tfe.node("Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core")


@spec.node(
    "rule",
    inputs={**TOKENS, "initial_state": STATE},
    outputs={"o": VALUES, "final_state": STATE},
    dims={"B": 4, "T": (1, 262144)},
)
def rule(q, k, v, g, beta, initial_state):
    def step(state, *token):
        return delta_step(*token, state)[::-1]

    return tfe.scan(step, initial_state, (q, k, v, g, beta), dim=1)[::-1]


tfe.matches(
    "fla/chunk_function@1.0:rule",
    inputs=TOKENS,
    keywords={"initial_state": STATE, "output_final_state": tfe.literal(True)},
    assume=[f"contiguous({name})" for name in (*TOKENS, "initial_state")],
)(tfe.function("fla.ops.gated_delta_rule.chunk:chunk_gated_delta_rule"))
