# expect: FAILED MISMATCH
# why: the channel is taken from the block's first element, right only when no block straddles two channels
# witness: N=1 C=16 H=2 W=3
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/spatial-norm-a-efdc@1.0")


@spec.node(
    "group_norm",
    inputs={"x": "fp16[N, C, H, W]", "gamma": "fp16[C]", "beta": "fp16[C]"},
    outputs={"y": "fp16[N, C, H, W]"},
    dims={"N": (1, 64), "C": (16, 2048), "H": (1, 512), "W": (1, 512), "G": 8},
    constants={"eps": 1e-5},
    requires=["C % G == 0"],
)
def group_norm(x, gamma, beta, G, eps):
    return F.group_norm(x, G, gamma, beta, eps)


@tfe.implements(
    "reach/spatial-norm-a-efdc@1.0:group_norm", grid=("N * G",), bind={"HW": "H * W", "BLOCK": 1024}
)
@triton.jit
def group_norm_kernel(
    x_ptr, gamma_ptr, beta_ptr, y_ptr, C, HW, eps, G: tl.constexpr, BLOCK: tl.constexpr
):
    pid = tl.program_id(0)
    per_group = C // G
    size = per_group * HW
    x_ptr += pid.to(tl.int64) * size
    y_ptr += pid.to(tl.int64) * size
    lanes = tl.arange(0, BLOCK)
    partial = tl.zeros([BLOCK], tl.float32)
    for start in range(0, size, BLOCK):
        partial += tl.load(x_ptr + start + lanes, mask=start + lanes < size, other=0.0).to(
            tl.float32
        )
    mean = tl.sum(partial) / size
    partial = tl.zeros([BLOCK], tl.float32)
    for start in range(0, size, BLOCK):
        x = tl.load(x_ptr + start + lanes, mask=start + lanes < size, other=0.0).to(tl.float32)
        centred = tl.where(start + lanes < size, x - mean, 0.0)
        partial += centred * centred
    rstd = tl.rsqrt(tl.sum(partial) / size + eps)
    for start in range(0, size, BLOCK):
        offs = start + lanes
        live = offs < size
        channel = pid % G * per_group + start // HW + tl.zeros_like(offs)
        x = tl.load(x_ptr + offs, mask=live, other=0.0).to(tl.float32)
        gamma = tl.load(gamma_ptr + channel, mask=live, other=0.0).to(tl.float32)
        beta = tl.load(beta_ptr + channel, mask=live, other=0.0).to(tl.float32)
        tl.store(y_ptr + offs, ((x - mean) * rstd * gamma + beta).to(tl.float16), mask=live)
