# expect: PROVED
# why: each row holds all of gate, then all of up, with a free row stride
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].mlp.act",
    grid=("T", "cdiv(I, BLOCK)"),
    bind={"gate_up_ptr": "gate, up", "BLOCK": 4096},
    layout={
        "gate_up_ptr": tfe.layout.interleaved(
            1, 2, chunk=17408, inner=tfe.layout.strided("row_stride", 1)
        )
    },
)
@triton.jit
def swiglu_halves_kernel(gate_up_ptr, y_ptr, row_stride, I: tl.constexpr, BLOCK: tl.constexpr):
    t = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    mask = cols < I
    row = gate_up_ptr + t * row_stride
    gate = tl.load(row + cols, mask=mask).to(tl.float32)
    up = tl.load(row + I + cols, mask=mask).to(tl.float32)
    tl.store(
        y_ptr + t * I + cols, (gate * tl.sigmoid(gate) * up).to(y_ptr.dtype.element_ty), mask=mask
    )
