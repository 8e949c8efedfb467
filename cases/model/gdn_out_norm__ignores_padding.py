# expect: FAILED UNDEFINED|MISMATCH
# why: z is read with the dense offsets of x, so tokens after the first read padding and other heads
# witness: T=2
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.out_norm",
    grid=("T", "v_heads // BLOCK_H"),
    bind={"Z_HEADS": 64, "BLOCK_H": 16},
    layout={"z_ptr": tfe.layout.row_major("T", 64, "DV")},
)
@triton.jit
def gated_norm_kernel(
    x_ptr,
    z_ptr,
    w_ptr,
    y_ptr,
    eps,
    v_heads: tl.constexpr,
    DV: tl.constexpr,
    Z_HEADS: tl.constexpr,
    BLOCK_H: tl.constexpr,
):
    t = tl.program_id(0).to(tl.int64)
    h = (tl.program_id(1) * BLOCK_H + tl.arange(0, BLOCK_H))[:, None]
    d = tl.arange(0, DV)[None, :]
    offs = (t * v_heads + h) * DV + d
    x = tl.load(x_ptr + offs).to(tl.float32)
    z = tl.load(z_ptr + offs).to(tl.float32)
    w = tl.load(w_ptr + d).to(tl.float32)
    normed = x * tl.rsqrt(tl.sum(x * x, 1, keep_dims=True) / DV + eps)
    y = normed * w * (z * tl.sigmoid(z))
    tl.store(y_ptr + offs, y.to(y_ptr.dtype.element_ty))
