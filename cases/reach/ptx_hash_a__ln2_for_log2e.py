# expect: FAILED MISMATCH
# why: the argument of ex2 is multiplied by ln 2 instead of divided by it
# witness: N=4
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/ptx-hash-a-8226@1.0")


@spec.node(
    "gated_gelu",
    inputs={"x": "bf16[N]", "gate": "bf16[N]"},
    outputs={"y": "bf16[N]"},
    dims={"N": (1, 2**30)},
)
def gated_gelu(x, gate):
    return F.gelu(x, approximate="tanh") * torch.sigmoid(gate)


@triton.jit
def fast_tanh(x):
    return tl.inline_asm_elementwise(
        "tanh.approx.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1
    )


@triton.jit
def fast_exp2(x):
    return tl.inline_asm_elementwise(
        "ex2.approx.ftz.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1
    )


@triton.jit
def fast_rcp(x):
    return tl.inline_asm_elementwise(
        "rcp.approx.ftz.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1
    )


@tfe.implements(
    "reach/ptx-hash-a-8226@1.0:gated_gelu", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 1024}
)
@triton.jit
def gated_gelu_kernel(x_ptr, gate_ptr, y_ptr, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offs, mask=offs < N, other=0.0).to(tl.float32)
    gate = tl.load(gate_ptr + offs, mask=offs < N, other=0.0).to(tl.float32)
    gelu = 0.5 * x * (1.0 + fast_tanh(0.7978845608028654 * x * (1.0 + 0.044715 * x * x)))
    opening = fast_rcp(1.0 + fast_exp2(-0.6931471805599453 * gate))
    tl.store(y_ptr + offs, (gelu * opening).to(tl.bfloat16), mask=offs < N)
