"""The launchers that take each token by itself."""

import theformalera as tfe

from .. import delta, embed, norm, pointwise, rope
from ..common import LAYER, MODEL, SERVING
from .common import contiguous

tfe.matches(MODEL + "embed", assume=contiguous("ids", "w"))(embed.embed)

for target in (LAYER + "input_norm", LAYER + "post_attn_norm", MODEL + "final_norm"):
    tfe.matches(target, assume=["stride(x, 1) == 1", "contiguous(w)"])(norm.rmsnorm)

tfe.matches(SERVING + "add_norm", assume=contiguous("x", "h", "w"))(norm.add_norm)

for target in (LAYER + "attn.q_norm", LAYER + "attn.k_norm"):
    tfe.matches(target, assume=contiguous("x", "w"))(norm.head_norm)

tfe.matches(LAYER + "gdn.l2norm", assume=["stride(x, 1) == DK", "stride(x, 2) == 1"])(norm.l2norm)

tfe.matches(LAYER + "gdn.out_norm", assume=contiguous("x", "z", "w"))(norm.gated_norm)

for target in (LAYER + "attn_residual", LAYER + "mlp_residual"):
    tfe.matches(target, assume=contiguous("x", "h"))(pointwise.residual_add)

tfe.matches(LAYER + "mlp.act", assume=contiguous("gate", "up"))(pointwise.silu_mul)

tfe.matches(LAYER + "attn.gate", assume=["stride(x, 2) == 1", "stride(gate, 2) == 1"])(
    pointwise.attn_gate
)

tfe.matches(
    LAYER + "attn.split_gate",
    inputs={"qg": "bf16[T, heads * 2 * D]", "head_count": "heads"},
    assume=contiguous("qg"),
)(pointwise.split_gate)

tfe.matches(LAYER + "attn.rope_table", assume=contiguous("pos", "inv_freq"))(rope.rope_table)

tfe.matches(LAYER + "attn.rope", assume=contiguous("q", "k", "cos", "sin"), overwrites=["q", "k"])(
    rope.rope_
)

tfe.matches(LAYER + "gdn.gates", assume=contiguous("a", "b", "A_log", "dt_bias"))(delta.gates)
