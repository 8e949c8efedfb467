# expect: PROVED
# why: the input gradient of RMS norm, from the saved rstd
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/rms-norm-backward-bdca@1.0")


@spec.node(
    "rms_norm_backward",
    inputs={"dy": "bf16[M, N]", "x": "bf16[M, N]", "weight": "bf16[N]", "rstd": "fp32[M]"},
    outputs={"dx": "bf16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 16384)},
)
def rms_norm_backward(dy, x, weight, rstd):
    r = rstd[:, None]
    g = dy * weight
    return r * g - r**3 * x * (g * x).mean(-1, keepdim=True)


@tfe.implements(
    "ops/rms-norm-backward-bdca@1.0:rms_norm_backward",
    grid=("M",),
    bind={"BLOCK": "next_power_of_2(N)"},
)
@triton.jit
def rms_norm_backward_kernel(DY, X, Weight, Rstd, DX, N, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    mask = cols < N
    dy = tl.load(DY + row * N + cols, mask=mask, other=0.0).to(tl.float32)
    x = tl.load(X + row * N + cols, mask=mask, other=0.0).to(tl.float32)
    weight = tl.load(Weight + cols, mask=mask, other=0.0).to(tl.float32)
    rstd = tl.load(Rstd + row)
    x_hat = x * rstd
    g = dy * weight
    dx = rstd * (g - x_hat * (tl.sum(g * x_hat, axis=0) / N))
    tl.store(DX + row * N + cols, dx.to(DX.dtype.element_ty), mask=mask)
