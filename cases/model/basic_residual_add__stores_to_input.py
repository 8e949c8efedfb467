# expect: FAILED OUT_OF_BOUNDS|UNWRITTEN|UNDEFINED
# why: the sum is stored over the input X and Y is left untouched
# witness: T=1 BLOCK=1024
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual",
    grid=("cdiv(T * 5120, BLOCK)",),
    bind={"X": "x", "Hh": "h", "Y": "y", "n": "T * 5120"},
    assume=["contiguous(X)", "contiguous(Hh)", "contiguous(Y)"],
)
@triton.jit
def residual_add_kernel(X, Hh, Y, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    x = tl.load(X + offs, mask=mask).to(tl.float32)
    h = tl.load(Hh + offs, mask=mask).to(tl.float32)
    tl.store(X + offs, (x + h).to(Y.dtype.element_ty), mask=mask)
