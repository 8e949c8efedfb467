"""The gated delta rule and its gates. States are pooled as fp32 `[slots, v_heads, DK, DV]`."""

import triton
import triton.language as tl

import theformalera as tfe

from ._theformalera_guards import guarded
from .common import LAYER, PACKED, PAD_SLOT

BLOCK = 512
STEP_COLUMNS = 32
CHUNK = 64
SPREAD = 8
"""How many programs share the inverses of one head of one prompt."""

# v is read where the convolution left it, in the last columns of a wider row.
V_ROWS = tfe.layout.strided("stride_v", "DV", 1)
IN_POOL = {"Pool": "state -> state_out", "Decay": "g"}


@tfe.implements(
    LAYER + "gdn.gates",
    grid=("cdiv(T * v_heads, BLOCK)",),
    bind={"ALog": "A_log", "DtBias": "dt_bias", "Decay": "g", "n": "T * v_heads"},
)
@triton.jit
def gates_kernel(a, b, ALog, DtBias, Decay, Beta, n, v_heads: tl.constexpr, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    h = offs % v_heads
    x = tl.load(a + offs, mask=mask).to(tl.float32) + tl.load(DtBias + h)
    softplus = tl.where(x > 20.0, x, tl.log(1.0 + tl.exp(x)))
    tl.store(Decay + offs, -tl.exp(tl.load(ALog + h)) * softplus, mask=mask)
    tl.store(Beta + offs, tl.sigmoid(tl.load(b + offs, mask=mask).to(tl.float32)), mask=mask)


def gates(a, b, A_log, dt_bias):
    g, beta = A_log.new_empty(a.shape), A_log.new_empty(a.shape)
    n = a.numel()
    guarded(gates_kernel)[(triton.cdiv(n, BLOCK),)](
        a, b, A_log, dt_bias, g, beta, n, v_heads=a.shape[1], BLOCK=BLOCK
    )
    return g, beta


@triton.jit
def advance(
    state, t, h, dv, Q, K, V, Decay, Beta, O, stride_v, scale,
    v_heads: tl.constexpr, G: tl.constexpr, DK: tl.constexpr, DV: tl.constexpr,
):  # fmt: skip
    """Take token `t` into columns `dv` of head `h`'s state, and store its output."""
    key = (t * (v_heads // G) + h // G) * DK + tl.arange(0, DK)[:, None]
    head = t * v_heads + h
    q = tl.load(Q + key).to(tl.float32)
    k = tl.load(K + key).to(tl.float32)
    v = tl.load(V + t * stride_v + h * DV + dv).to(tl.float32)
    state *= tl.exp(tl.load(Decay + head))
    delta = tl.load(Beta + head) * (v - tl.sum(state * k, 0))
    state += k * delta[None, :]
    tl.store(O + head * DV + dv, (tl.sum(state * q, 0) * scale).to(O.dtype.element_ty))
    return state


@tfe.implements(
    LAYER + "gdn.core",
    grid=("DV // BLOCK_V", "v_heads", "B"),
    bind=IN_POOL,
    layout={"V": V_ROWS, "Pool": tfe.layout.recurrent_state("Slots", pad=PAD_SLOT)},
)
@triton.jit
def delta_step_kernel(
    Q, K, V, Decay, Beta, O, Pool, Slots, stride_v, scale, v_heads: tl.constexpr,
    G: tl.constexpr, DK: tl.constexpr, DV: tl.constexpr, BLOCK_V: tl.constexpr,
):  # fmt: skip
    h, b = tl.program_id(1), tl.program_id(2).to(tl.int64)
    slot = tl.load(Slots + b).to(tl.int64)
    if slot < 0:
        return
    dv = tl.program_id(0) * BLOCK_V + tl.arange(0, BLOCK_V)
    tile = Pool + ((slot * v_heads + h) * DK + tl.arange(0, DK)[:, None]) * DV + dv[None, :]
    state = tl.load(tile)
    state = advance(state, b, h, dv, Q, K, V, Decay, Beta, O, stride_v, scale, v_heads, G, DK, DV)
    tl.store(tile, state)


def delta_step(q, k, v, g, beta, pool, slots, scale=128**-0.5):
    """One token for each sequence. The states change in place."""
    (B, k_heads, DK), (_, v_heads, DV) = q.shape, v.shape
    o = v.new_empty(v.shape)
    guarded(delta_step_kernel)[(DV // STEP_COLUMNS, v_heads, B)](
        q, k, v, g, beta, o, pool, slots, v.stride(0), scale,
        v_heads=v_heads, G=v_heads // k_heads, DK=DK, DV=DV, BLOCK_V=STEP_COLUMNS,
    )  # fmt: skip
    return o


@triton.jit
def decays_between(total, visible):
    """What is left at each token of a chunk of what each one that it sees has written."""
    return tl.exp(tl.where(visible, total[:, None] - total[None, :], float("-inf")))


@triton.jit
def delta_inverse_kernel(
    K, Decay, Beta, O, cu_seqlens, v_heads: tl.constexpr, G: tl.constexpr, DK: tl.constexpr,
    DV: tl.constexpr, CHUNK: tl.constexpr, SPREAD: tl.constexpr,
):  # fmt: skip
    """Invert the triangular system by which a chunk's tokens correct each other.

    The inverse waits in the chunk's own rows of `O`, once in each block of CHUNK columns.
    """
    tl.static_assert(CHUNK == 2**6)
    h, b = tl.program_id(1), tl.program_id(2)
    begin = tl.load(cu_seqlens + b)
    length = tl.load(cu_seqlens + b + 1) - begin
    i = tl.arange(0, CHUNK)
    row, column = i[:, None], i[None, :]
    for start in range(tl.program_id(0) * CHUNK, length, SPREAD * CHUNK):
        live, t = start + i < length, begin.to(tl.int64) + start + i
        head = t * v_heads + h
        key = (t * (v_heads // G) + h // G)[:, None] * DK + tl.arange(0, DK)[None, :]
        k = tl.load(K + key, mask=live[:, None], other=0.0)
        beta = tl.load(Beta + head, mask=live, other=0.0)
        total = tl.cumsum(tl.load(Decay + head, mask=live, other=0.0), 0)
        overlap = -beta[:, None] * tl.dot(k, tl.trans(k)) * decays_between(total, row > column)
        # Each round joins the inverses of neighbouring diagonal blocks.
        inverse = tl.where(row == column, 1.0, tl.where(row // 2 == column // 2, overlap, 0.0))
        for n in tl.static_range(1, 6):
            across = (row // (2 << n) == column // (2 << n)) & (
                row // (1 << n) > column // (1 << n)
            )
            left = tl.dot(inverse, tl.where(across, overlap, 0.0), input_precision="tf32")
            inverse = tl.dot(left, inverse, inverse, input_precision="tf32")
        for dv in tl.static_range(0, DV, CHUNK):
            rows = O + head[:, None] * DV + dv + column
            tl.store(rows, inverse.to(O.dtype.element_ty), mask=live[:, None])


@triton.jit
def delta_prefill_kernel(
    Q, K, V, Decay, Beta, O, Pool, Slots, cu_seqlens, stride_v, scale, v_heads: tl.constexpr,
    G: tl.constexpr, DK: tl.constexpr, DV: tl.constexpr, CHUNK: tl.constexpr,
):  # fmt: skip
    """Take CHUNK columns of a head's state through a prompt. Outputs replace the inverses."""
    h, b = tl.program_id(1), tl.program_id(2)
    slot = tl.load(Slots + b).to(tl.int64)
    begin = tl.load(cu_seqlens + b)
    length = tl.load(cu_seqlens + b + 1) - begin
    i = tl.arange(0, CHUNK)
    dv = tl.program_id(0) * CHUNK + i
    tile = Pool + ((slot * v_heads + h) * DK + tl.arange(0, DK)[:, None]) * DV + dv[None, :]
    state = tl.load(tile)
    for start in range(0, length, CHUNK):
        live, t = start + i < length, begin.to(tl.int64) + start + i
        head = t * v_heads + h
        key = (t * (v_heads // G) + h // G)[:, None] * DK + tl.arange(0, DK)[None, :]
        rows = O + head[:, None] * DV + dv[None, :]
        q = tl.load(Q + key, mask=live[:, None], other=0.0)
        k = tl.load(K + key, mask=live[:, None], other=0.0)
        v = tl.load(V + t[:, None] * stride_v + h * DV + dv[None, :], mask=live[:, None], other=0.0)
        inverse = tl.load(rows, mask=live[:, None], other=0.0)
        beta = tl.load(Beta + head, mask=live, other=0.0)
        g = tl.load(Decay + head, mask=live, other=0.0)
        total, whole = tl.cumsum(g, 0), tl.sum(g, 0)
        kept, before = tl.exp(total)[:, None], state.to(k.dtype)
        error = beta[:, None] * (v - kept * tl.dot(k, before))
        delta = tl.dot(inverse, error.to(k.dtype))
        scores = tl.dot(q, tl.trans(k)) * decays_between(total, i[:, None] >= i[None, :])
        o = tl.dot(scores.to(k.dtype), delta.to(k.dtype), kept * tl.dot(q, before))
        tl.debug_barrier()
        tl.store(rows, (o * scale).to(O.dtype.element_ty), mask=live[:, None])
        delta *= tl.exp(whole - total)[:, None]
        state = tl.dot(tl.trans(k), delta.to(k.dtype), state * tl.exp(whole))
    tl.store(tile, state)


ROWS = dict.fromkeys(("K", "Decay", "Beta", "O"), PACKED)

tfe.pipeline(
    LAYER + "gdn.prefill",
    stages=[
        tfe.stage(
            delta_inverse_kernel, grid=("SPREAD", "v_heads", "B"), bind={"Decay": "g"}, layout=ROWS
        ),
        tfe.stage(
            delta_prefill_kernel,
            grid=("DV // CHUNK", "v_heads", "B"),
            bind=IN_POOL,
            layout={
                **ROWS,
                "Q": PACKED,
                "V": tfe.layout.ragged("cu_seqlens", inner=V_ROWS),
                "Pool": tfe.layout.recurrent_state("Slots"),
            },
        ),
    ],
)


def delta_prefill(q, k, v, g, beta, pool, slots, cu_seqlens, scale=128**-0.5):
    """Packed prompts, CHUNK tokens at a time. The states change in place."""
    (_, k_heads, DK), (_, v_heads, DV), B = q.shape, v.shape, slots.shape[0]
    o = v.new_empty(v.shape)
    guarded(delta_inverse_kernel)[(SPREAD, v_heads, B)](
        k, g, beta, o, cu_seqlens,
        v_heads=v_heads, G=v_heads // k_heads, DK=DK, DV=DV, CHUNK=CHUNK, SPREAD=SPREAD,
        num_stages=1,
    )  # fmt: skip
    guarded(delta_prefill_kernel)[(DV // CHUNK, v_heads, B)](
        q, k, v, g, beta, o, pool, slots, cu_seqlens, v.stride(0), scale,
        v_heads=v_heads, G=v_heads // k_heads, DK=DK, DV=DV, CHUNK=CHUNK,
    )  # fmt: skip
    return o
