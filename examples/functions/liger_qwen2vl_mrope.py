# expect: PROVED
# why: each frequency turns by a token's time, height or width
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def rotated(x, cos, sin):
    a, b = x.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


def mrope(q, k, cos, sin, sections):
    def table(angles):
        parts = angles[..., :64].split(sections, dim=-1)
        return torch.cat([part[axis] for axis, part in enumerate(parts)], dim=-1)[:, None]

    return rotated(q, table(cos), table(sin)), rotated(k, table(cos), table(sin))


tfe.matches(
    mrope,
    inputs={
        "q": "bf16[B, 28, T, 128]",
        "k": "bf16[B, 4, T, 128]",
        "cos": "bf16[3, B, T, 128]",
        "sin": "bf16[3, B, T, 128]",
        "sections": tfe.literal((16, 24, 24)),
    },
    dims={"B": (1, 64), "T": (1, 8192)},
    grad=["q", "k"],
    overwrites=["q", "k", "grad"],
)(tfe.function("liger_kernel.ops.qwen2vl_mrope:LigerQwen2VLMRopeFunction.apply"))
