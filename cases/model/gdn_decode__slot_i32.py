# expect: FAILED OVERFLOW|OUT_OF_BOUNDS|UNWRITTEN|MISMATCH|UNDEFINED
# why: the slot stays i32, so the offset into the pool wraps from slot 2730
# witness: B=1 fill.slot_ptr=2731
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.core",
    grid=("B", "v_heads", "DV // BLOCK_V"),
    bind={"pool_ptr": "state -> state_out", "BLOCK_V": 64},
    layout={"pool_ptr": tfe.layout.recurrent_state("slot_ptr", pad=-1)},
)
@triton.jit
def gdn_decode_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    g_ptr,
    beta_ptr,
    pool_ptr,
    slot_ptr,
    o_ptr,
    scale,
    v_heads: tl.constexpr,
    G: tl.constexpr,
    DK: tl.constexpr,
    DV: tl.constexpr,
    BLOCK_V: tl.constexpr,
):
    b = tl.program_id(0)
    h = tl.program_id(1)
    slot = tl.load(slot_ptr + b)
    if slot < 0:
        return
    dk = tl.arange(0, DK)
    dv = tl.program_id(2) * BLOCK_V + tl.arange(0, BLOCK_V)
    head = b * v_heads + h
    qk_offs = (b * (v_heads // G) + h // G) * DK + dk
    q = tl.load(q_ptr + qk_offs).to(tl.float32)
    k = tl.load(k_ptr + qk_offs).to(tl.float32)
    v = tl.load(v_ptr + head * DV + dv).to(tl.float32)

    tile = pool_ptr + (slot * v_heads + h) * (DK * DV) + dk[:, None] * DV + dv[None, :]
    state = tl.load(tile) * tl.exp(tl.load(g_ptr + head))
    delta = tl.load(beta_ptr + head) * (v - tl.sum(state * k[:, None], 0))
    state += k[:, None] * delta[None, :]
    o = scale * tl.sum(state * q[:, None], 0)
    tl.store(tile, state.to(pool_ptr.dtype.element_ty))
    tl.store(o_ptr + head * DV + dv, o.to(o_ptr.dtype.element_ty))
