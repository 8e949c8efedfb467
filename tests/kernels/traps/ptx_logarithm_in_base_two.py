# expect: FAILED
# why: lg2 is not the natural logarithm
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/ptx_logarithm_in_base_two@1.0")


@spec.node(
    "softplus",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 4096)},
    requires=["-8 <= x <= 8"],
)
def softplus(x):
    return torch.log1p(x.exp())


@tfe.implements("tests/ptx_logarithm_in_base_two@1.0:softplus", grid=("N",))
@triton.jit
def by_ptx(X, Y):
    text: tl.constexpr = "{ .reg .f32 t; mul.f32 t, $1, 0f3FB8AA3B; ex2.approx.ftz.f32 $0, t; }"
    x = tl.load(X + tl.program_id(0) + tl.arange(0, 1))
    e = tl.inline_asm_elementwise(text, "=f,f", [x], tl.float32, True, 1)
    y = tl.inline_asm_elementwise("lg2.approx.f32 $0, $1;", "=r,r", [1 + e], tl.float32, True, 1)
    tl.store(Y + tl.program_id(0) + tl.arange(0, 1), y)
