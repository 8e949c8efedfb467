# expect: PROVED
# why: four residual streams are mixed into one
# needs: liger-kernel==0.8.7
import theformalera as tfe


def mix(x, h):
    return (x * h[..., None]).sum(-2).to(x.dtype)


tfe.matches(
    mix,
    inputs={"x": "bf16[T, 4, 4096]", "h": "fp32[T, 4]"},
    dims={"T": (1, 262144)},
    grad=["x", "h"],
)(tfe.function("liger_kernel.ops.mhc:LigerMHCPreFunction.apply"))
