# expect: PROVED
# why: normalises q straight from the q/gate buffer, eight heads to a program
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.q_norm",
    grid=("T", "heads // BLOCK_H"),
    bind={"qg_ptr": "x", "BLOCK_H": 8},
    layout={"qg_ptr": tfe.layout.interleaved(2, 2, chunk=256, part=0)},
)
@triton.jit
def q_norm_kernel(
    qg_ptr, w_ptr, y_ptr, eps, heads: tl.constexpr, D: tl.constexpr, BLOCK_H: tl.constexpr
):
    t = tl.program_id(0).to(tl.int64)
    rows = t * heads + tl.program_id(1) * BLOCK_H + tl.arange(0, BLOCK_H)
    d = tl.arange(0, D)
    x = tl.load(qg_ptr + rows[:, None] * (2 * D) + d[None, :]).to(tl.float32)
    w = tl.load(w_ptr + d).to(tl.float32)
    rstd = tl.rsqrt(tl.sum(x * x, 1) / D + eps)
    y = x * rstd[:, None] * (1.0 + w)[None, :]
    tl.store(y_ptr + rows[:, None] * D + d[None, :], y.to(y_ptr.dtype.element_ty))
