# expect: PROVED
# why: a layer's output is spread over four residual streams, which are mixed with each other
# needs: liger-kernel==0.8.7
import theformalera as tfe


def spread(x, f, h_post, h_res):
    return (h_res @ x.float() + h_post[..., None] * f[:, None]).to(x.dtype)


tfe.matches(
    spread,
    inputs={
        "x": "bf16[T, 4, 4096]",
        "f": "bf16[T, 4096]",
        "h_post": "fp32[T, 4]",
        "h_res": "fp32[T, 4, 4]",
    },
    dims={"T": (1, 262144)},
    grad=["x", "f", "h_post", "h_res"],
)(tfe.function("liger_kernel.ops.mhc:LigerMHCPostResFunction.apply"))
