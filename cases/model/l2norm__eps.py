# expect: FAILED MISMATCH
# why: eps is 1e-5 where the model has 1e-6
# witness: T=1 BLOCK_T=8 magnitude=1e-4
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.l2norm",
    grid=("k_heads", "cdiv(T, BLOCK_T)"),
    bind={"BLOCK_T": [8, 32]},
)
@triton.jit
def l2norm_kernel(x_ptr, y_ptr, T, k_heads: tl.constexpr, DK: tl.constexpr, BLOCK_T: tl.constexpr):
    h = tl.program_id(0)
    t = (tl.program_id(1) * BLOCK_T + tl.arange(0, BLOCK_T))[:, None]
    offs = (t * k_heads + h) * DK + tl.arange(0, DK)[None, :]
    x = tl.load(x_ptr + offs, mask=t < T).to(tl.float32)
    y = x * tl.rsqrt(tl.sum(x * x, 1, keep_dims=True) + 1e-5)
    tl.store(y_ptr + offs, y.to(y_ptr.dtype.element_ty), mask=t < T)
