# expect: FAILED MISMATCH
# why: the activation is applied to up instead of gate
# witness: T=1 BLOCK=1024
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].mlp.act",
    grid=("T", "cdiv(17408, BLOCK)"),
    domain={"T": (1, 8192)},
)
@triton.jit
def silu_mul_kernel(Gate, Up, Out, I: tl.constexpr, BLOCK: tl.constexpr):
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    offs = tl.program_id(0) * I + cols
    mask = cols < I
    gate = tl.load(Gate + offs, mask=mask).to(tl.float32)
    up = tl.load(Up + offs, mask=mask).to(tl.float32)
    tl.store(Out + offs, (up * tl.sigmoid(up) * gate).to(Out.dtype.element_ty), mask=mask)
