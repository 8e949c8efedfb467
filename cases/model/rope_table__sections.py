# expect: FAILED MISMATCH
# why: the three position rows are given consecutive sections of the frequencies instead of alternating
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.rope_table",
    grid=("cdiv(T, BLOCK_T)",),
    bind={"HALF": "R // 2", "BLOCK_T": 32},
)
@triton.jit
def rope_table_kernel(
    pos_ptr, inv_freq_ptr, cos_ptr, sin_ptr, T, HALF: tl.constexpr, BLOCK_T: tl.constexpr
):
    t = (tl.program_id(0) * BLOCK_T + tl.arange(0, BLOCK_T))[:, None]
    i = tl.arange(0, HALF)[None, :]
    axis = i // 11
    pos = tl.load(pos_ptr + axis * T + t, mask=t < T, other=0)
    angle = pos.to(tl.float32) * tl.load(inv_freq_ptr + i)
    tl.store(cos_ptr + t * HALF + i, tl.cos(angle).to(cos_ptr.dtype.element_ty), mask=t < T)
    tl.store(sin_ptr + t * HALF + i, tl.sin(angle).to(sin_ptr.dtype.element_ty), mask=t < T)
