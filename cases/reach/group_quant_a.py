# expect: PROVED
# why: symmetric int8 quantisation with one program for each group of 128, rounding halves to even
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

import theformalera as tfe

spec = tfe.Spec("reach/group-quant-a-6fcd@1.0")


@spec.node(
    "quantize",
    inputs={"x": "bf16[M, K]"},
    outputs={"q": "i8[M, K]", "scale": "fp32[M, K // GROUP]"},
    dims={"M": (1, 65536), "K": (128, 16384), "GROUP": 128},
    requires=["K % GROUP == 0"],
)
def quantize(x, M, K, GROUP):
    groups = x.float().view(M, K // GROUP, GROUP)
    scale = groups.abs().amax(-1, keepdim=True).clamp(min=1e-10) / 127
    q = (groups / scale).round().clamp(-127, 127).to(torch.int8)
    return q.view(M, K), scale.squeeze(-1)


@tfe.implements("reach/group-quant-a-6fcd@1.0:quantize", grid=("M * (K // GROUP)",))
@triton.jit
def quantize_int8_kernel(x_ptr, q_ptr, scale_ptr, GROUP: tl.constexpr):
    group = tl.program_id(0)
    offs = group * GROUP + tl.arange(0, GROUP)
    x = tl.load(x_ptr + offs).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(x)), 1e-10) / 127.0
    q = tl.clamp(libdevice.rint(x / scale), -127.0, 127.0)
    tl.store(q_ptr + offs, q.to(tl.int8))
    tl.store(scale_ptr + group, scale)
