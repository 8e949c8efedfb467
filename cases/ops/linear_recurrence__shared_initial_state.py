# expect: FAILED MISMATCH
# why: every sequence starts from the first sequence's state
# witness: B=2 T=1 D=2
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/linear-recurrence-c5e3@1.0")


@spec.node(
    "recurrence",
    inputs={"x": "bf16[B, T, D]", "gate": "bf16[B, T, D]", "h0": "fp32[B, D]"},
    outputs={"y": "bf16[B, T, D]", "final": "fp32[B, D]"},
    dims={"B": (1, 1024), "T": (1, 65536), "D": (1, 8192)},
)
def recurrence(x, gate, h0):
    def step(h, x_t, gate_t):
        keep = torch.sigmoid(gate_t)
        h = keep * h + (1 - keep) * x_t
        return h, h

    final, y = tfe.scan(step, h0, (x, gate), dim=1)
    return y, final


@tfe.implements(
    "ops/linear-recurrence-c5e3@1.0:recurrence", grid=("B", "cdiv(D, BLOCK)"), bind={"BLOCK": 64}
)
@triton.jit
def recurrence_kernel(X, Gate, H0, Y, Final, T, D, BLOCK: tl.constexpr):
    batch = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = cols < D
    h = tl.load(H0 + cols, mask=mask)
    offs = batch * T * D + cols
    for _ in range(T):
        x = tl.load(X + offs, mask=mask).to(tl.float32)
        keep = tl.sigmoid(tl.load(Gate + offs, mask=mask).to(tl.float32))
        h = x + keep * (h - x)
        tl.store(Y + offs, h.to(Y.dtype.element_ty), mask=mask)
        offs += D
    tl.store(Final + batch * D + cols, h, mask=mask)
