"""The two matrix products, for each projection."""

import theformalera as tfe

from ..matmul import PROJECTIONS, SCALE_BLOCK, fp8_matmul, matmul
from .common import contiguous

SCALES = f"fp32[cdiv(N, {SCALE_BLOCK}), cdiv(K, {SCALE_BLOCK})]"

for target in PROJECTIONS:
    tfe.matches(target, assume=contiguous("x", "w"))(matmul)
    tfe.matches(
        target,
        inputs={"x": "bf16[T, K]", "w": "bf16[N, K]", "scales": SCALES},
        layout={"w": tfe.layout.blockwise_scaled(SCALE_BLOCK, "scales")},
        assume=contiguous("x", "w", "scales"),
    )(fp8_matmul)
