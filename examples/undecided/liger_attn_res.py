# expect: PROVED
# why: attention over the outputs of four earlier blocks, with the weights' gradients summed by atomics
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def attend(v, w_query, w_norm, eps):
    k = v * torch.rsqrt(v.square().mean(-1, keepdim=True) + eps) * w_norm
    return (torch.softmax((k * w_query).sum(-1, keepdim=True), dim=0) * v).sum(0)


tfe.matches(
    attend,
    inputs={
        "v": "bf16[4, T, 4096]",
        "w_query": "bf16[4096]",
        "w_norm": "bf16[4096]",
        "eps": tfe.literal(1e-6),
    },
    dims={"T": (1, 65536)},
    grad=["v", "w_query", "w_norm"],
)(tfe.function("liger_kernel.ops.attn_res:LigerAttnResFunction.apply"))
