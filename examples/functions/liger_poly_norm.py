# expect: PROVED
# why: a weighted sum of three normed powers, given that dx may replace the incoming gradient
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def poly_norm(x, w, b, eps):
    def norm(u):
        return u * torch.rsqrt(u.square().mean(-1, keepdim=True) + eps)

    return w[0] * norm(x**3) + w[1] * norm(x**2) + w[2] * norm(x) + b


tfe.matches(
    poly_norm,
    inputs={"x": "fp32[T, 8192]", "w": "fp32[3]", "b": "fp32[]", "eps": "fp32"},
    dims={"T": (1, 262144)},
    requires=["eps > 0"],
    grad=["x", "w", "b"],
    overwrites=["grad"],
)(tfe.function("liger_kernel.ops.poly_norm:LigerPolyNormFunction.apply"))
