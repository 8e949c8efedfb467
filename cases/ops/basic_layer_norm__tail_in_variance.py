# expect: FAILED MISMATCH
# why: each masked lane adds mean^2 to the variance
# witness: M=1 N=5
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/layer-norm-c724@1.0")


@spec.node(
    "layer_norm",
    inputs={"x": "bf16[M, N]", "weight": "bf16[N]", "bias": "bf16[N]"},
    outputs={"y": "bf16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 16384)},
    constants={"eps": 1e-5},
)
def layer_norm(x, weight, bias, N, eps):
    return F.layer_norm(x, (N,), weight, bias, eps)


@tfe.implements(
    "ops/layer-norm-c724@1.0:layer_norm", grid=("M",), bind={"BLOCK": "next_power_of_2(N)"}
)
@triton.jit
def layer_norm_kernel(X, Weight, Bias, Y, stride_x, stride_y, N, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    mask = cols < N
    x = tl.load(X + row * stride_x + cols, mask=mask, other=0.0).to(tl.float32)
    mean = tl.sum(x, axis=0) / N
    centred = x - mean
    var = tl.sum(centred * centred, axis=0) / N
    weight = tl.load(Weight + cols, mask=mask).to(tl.float32)
    bias = tl.load(Bias + cols, mask=mask).to(tl.float32)
    y = centred / tl.sqrt(var + eps) * weight + bias
    tl.store(Y + row * stride_y + cols, y.to(Y.dtype.element_ty), mask=mask)
