# expect: FAILED MISMATCH
# why: the correction is computed from the state before it has decayed
# witness: B=1 S=1
import triton
import triton.language as tl

import theformalera as tfe

PACKED = tfe.layout.ragged("cu_seqlens")


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.prefill",
    grid=("B", "v_heads", "DV // BLOCK_V"),
    bind={"BLOCK_V": 64},
    layout=dict.fromkeys(("q_ptr", "k_ptr", "v_ptr", "g_ptr", "beta_ptr", "o_ptr"), PACKED),
)
@triton.jit
def gdn_prefill_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    g_ptr,
    beta_ptr,
    state_ptr,
    o_ptr,
    state_out_ptr,
    cu_seqlens,
    scale,
    k_heads: tl.constexpr,
    v_heads: tl.constexpr,
    G: tl.constexpr,
    DK: tl.constexpr,
    DV: tl.constexpr,
    BLOCK_V: tl.constexpr,
):
    b = tl.program_id(0)
    h = tl.program_id(1)
    k_head = h // G
    dk = tl.arange(0, DK)
    dv = tl.program_id(2) * BLOCK_V + tl.arange(0, BLOCK_V)
    begin = tl.load(cu_seqlens + b).to(tl.int64)
    end = tl.load(cu_seqlens + b + 1).to(tl.int64)

    tile = ((b * v_heads + h) * DK + dk[:, None]) * DV + dv[None, :]
    state = tl.load(state_ptr + tile)
    for t in range(begin, end):
        head = t * v_heads + h
        q = tl.load(q_ptr + (t * k_heads + k_head) * DK + dk).to(tl.float32) * scale
        k = tl.load(k_ptr + (t * k_heads + k_head) * DK + dk).to(tl.float32)
        v = tl.load(v_ptr + head * DV + dv).to(tl.float32)
        delta = tl.load(beta_ptr + head) * (v - tl.sum(state * k[:, None], 0))
        state *= tl.exp(tl.load(g_ptr + head))
        state += k[:, None] * delta[None, :]
        tl.store(o_ptr + head * DV + dv, tl.sum(state * q[:, None], 0).to(o_ptr.dtype.element_ty))
    tl.store(state_out_ptr + tile, state.to(state_out_ptr.dtype.element_ty))
