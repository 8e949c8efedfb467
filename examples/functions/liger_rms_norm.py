# expect: PROVED
# why: both passes are right at these widths, which never take the block kernels, given that dx may replace the incoming gradient
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def rms_norm(x, w, eps):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * w


tfe.matches(
    rms_norm,
    inputs={"x": "bf16[T, N]", "w": "bf16[N]", "eps": "fp32"},
    dims={"T": (1, 262144), "N": (2049, 8192)},
    requires=["eps > 0"],
    grad=["x", "w"],
    overwrites=["grad"],
)(tfe.function("liger_kernel.ops.rms_norm:LigerRMSNormFunction.apply"))
