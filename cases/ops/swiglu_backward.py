# expect: PROVED
# why: both gradients overwrite their inputs, after both inputs are read
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/swiglu-backward-50d8@1.0")


@spec.node(
    "swiglu_backward",
    inputs={"dy": "bf16[N]", "gate": "bf16[N]", "up": "bf16[N]"},
    outputs={"dgate": "bf16[N]", "dup": "bf16[N]"},
    dims={"N": (1, 2**33)},
)
def swiglu_backward(dy, gate, up):
    s = torch.sigmoid(gate)
    return dy * up * s * (1 + gate * (1 - s)), dy * F.silu(gate)


@tfe.implements(
    "ops/swiglu-backward-50d8@1.0:swiglu_backward",
    grid=("cdiv(N, BLOCK)",),
    bind={"Gate": "gate -> dgate", "Up": "up -> dup", "BLOCK": 1024},
)
@triton.jit
def swiglu_backward_kernel(DY, Gate, Up, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < N
    dy = tl.load(DY + offs, mask=mask).to(tl.float32)
    gate = tl.load(Gate + offs, mask=mask).to(tl.float32)
    s = tl.sigmoid(gate)
    silu = gate * s
    up = tl.load(Up + offs, mask=mask).to(tl.float32)
    tl.store(Up + offs, (dy * silu).to(Up.dtype.element_ty), mask=mask)
    dgate = dy * up * (s + silu * (1.0 - s))
    tl.store(Gate + offs, dgate.to(Gate.dtype.element_ty), mask=mask)
