"""The claims of round 2."""

import math
from types import SimpleNamespace

import torch
import torch.nn.functional as F
import triton.language as tl

import theformalera as tfe
from claims import annotated, launcher
from formulas import FP8, e2m1, per_head_fp8, per_tensor_fp8, rms, rope_halves, to_fp8

MAMBA, SGLANG = "mamba_ssm.ops.triton.", "sglang.kernels.ops."


@launcher(
    MAMBA + "ssd_chunk_state:_chunk_state_varlen_kernel",
    "chunk_state_varlen",
    B=64,
    C=128,
    requires=["1 <= cu <= 256 * C"],
)
def _(
    b="bf16[256 * C, 1, 128]",
    x="bf16[256 * C, 32, 64]",
    dt="fp32[32, C, 256]",
    da="fp32[32, C, 256]",
    cu="i32[B + 1]",
    states="fp32[C, 32, 64, 128]",
):
    start, last = cu[:-1].long(), cu[1:].long() - 1
    chunk, end = last // 256, da.flatten(1)[:, last]
    at = chunk[:, None] * 256 + torch.arange(256)
    weight = (end[..., None] - da[:, chunk]).clamp(max=0).exp() * dt[:, chunk]
    weight = torch.where((at >= start[:, None]) & (at <= last[:, None]), weight, 0)
    new = torch.einsum("hbk,bkhp,bkn->bhpn", weight, x[at].float(), b[at][:, :, 0].float())
    carried = states[chunk] * end.T.exp()[..., None, None]
    return new + torch.where((start < chunk * 256)[:, None, None, None], carried, 0)


def _chunks(x):
    """[B, S, ...] as chunks of 256 tokens, the last padded with zeros."""
    return F.pad(x, (0, 0) * (x.ndim - 2) + (0, -x.shape[1] % 256)).unflatten(1, (-1, 256))


@launcher(MAMBA + "ssd_bmm:_bmm_chunk_fwd_kernel", "_bmm_chunk_fwd", B=8, S=32768)
def _(a="bf16[B, S, 8, 128]", b="bf16[B, S, 8, 128]", chunk=256):
    return torch.einsum("bcigk,bcjgk->bcgij", _chunks(a), _chunks(b))


@launcher(MAMBA + "ssd_chunk_state:_chunk_state_fwd_kernel", "_chunk_state_fwd", B=8, C=128)
def _(
    b="bf16[B, 256 * C, 1, 128]",
    x="bf16[B, 256 * C, 32, 64]",
    dt="fp32[B, 32, C, 256]",
    da="fp32[B, 32, C, 256]",
):
    weight = (da[..., -1:] - da).clamp(max=0).exp() * dt
    return torch.einsum(
        "bhck,bckhp,bckn->bchpn", weight, _chunks(x).float(), _chunks(b[:, :, 0]).float()
    )


@launcher(MAMBA + "ssd_chunk_state:_chunk_cumsum_fwd_kernel", "_chunk_cumsum_fwd", B=8, S=32768)
def _(dt="bf16[B, S, 32]", a="fp32[32]", chunk=256, bias="fp32[32]", softplus=True):
    dt = _chunks(F.softplus(dt + bias)).permute(0, 3, 1, 2)
    return (dt * a[:, None, None]).cumsum(-1), dt


def _dequantised(w, s):
    return (w.float() * s.repeat_interleave(128, 0).repeat_interleave(128, 1)).bfloat16()


@launcher("unsloth.kernels.fp8:weight_dequant_kernel", "weight_dequant_block", M=256, N=256)
def _(w="fp8e4m3[128 * M, 128 * N]", s="fp32[M, N]"):
    return _dequantised(w, s)


@launcher(
    "unsloth.kernels.geglu:_exact_forward_kernel", "geglu_exact_forward_kernel", B=16, S=32768
)
def _(gate="bf16[B, S, 14336]", up="bf16[B, S, 14336]"):
    return F.gelu(gate) * up


@launcher("unsloth.kernels.fp8:act_quant_kernel", "act_quant", T=1048576)
def _(x="bf16[T, 4096]"):
    groups = x.float().unflatten(1, (-1, 128))
    scale = groups.abs().amax(-1) / 448
    scale = torch.where(scale == 0, 1, scale)
    return to_fp8(groups / scale[..., None]).flatten(1), scale


@launcher("unsloth.kernels.fp8:_e4m3fn_bytes_dequant_kernel", "_e4m3fn_bytes_dequant", M=256, N=256)
def _(w="fp8e4m3[128 * M, 128 * N]", s="fp32[M, N]", m=128, n=128, dtype=torch.bfloat16):
    return _dequantised(w, s)


@launcher(
    "torchao.prototype.fp8_sdpa_inference.fp8_sdpa_quantization:q_phase1_kernel",
    "q_quantize_func",
    B=4,
    S=16384,
)
def _(x="bf16[B, 24, S, 128]", chunks=8):
    return per_head_fp8(x)


TENSORWISE = "torchao.prototype.float8nocompile.kernels.fp8_dynamic_tensorwise:"


def _scale(f, x):
    return f(x, tl.bfloat16, 448.0, f.__globals__["KernelAlgorithm"].ATOMIC_MAX)


@launcher(TENSORWISE + "_scale_atomic", "_hp_tensor_to_scale", M=65536, call=_scale)
@launcher(TENSORWISE + "_amax_atomic", "_hp_tensor_to_scale", M=65536, call=_scale)
def _(x="bf16[M, 4096]"):
    return 448 / x.float().abs().amax().clamp(min=1e-12)


@launcher(
    TENSORWISE + "_to_fp8_row_major",
    "hp_to_fp8_row_major",
    M=65536,
    call=lambda f, x: f(x, FP8, None)._data,
)
def _(x="bf16[M, 4096]"):
    return per_tensor_fp8(x)


@launcher("flag_gems.ops.vector_norm:l0_norm_kernel_1", "vector_norm", N=2**24)
def _(x="fp32[N]", order=0):
    return (x != 0).float().sum()


@launcher("flag_gems.ops.vector_norm:l1_norm_kernel_1", "vector_norm", N=2**24)
def _(x="fp32[N]", order=1.0):
    return x.abs().sum()


@launcher("flag_gems.fused.reglu:dreglu_kernel", "dreglu", T=65536)
def _(grad="bf16[T, 4096]", x="bf16[T, 8192]"):
    a, b = x.chunk(2, 1)
    return torch.cat([grad * (a > 0) * b, grad * a.relu()], 1)


@launcher(
    "flag_gems.fused.fused_add_rms_norm:fused_add_rms_norm_kernel", "fused_add_rms_norm", T=65536
)
def _(x="bf16[T, 5120]", residual="bf16[T, 5120]", shape=(5120,), w="bf16[5120]"):
    residual += x
    return x.copy_(rms(residual, 1e-5) * w), residual


@launcher(
    "flag_gems.fused.sparse_attention:sparse_attn_triton_kernel",
    "sparse_attn_triton",
    B=4,
    M=4096,
    S=65536,
    K=2048,
    requires=["0 <= picks < S"],
)
def _(
    q="bf16[B, M, 16, 512]",
    kv="bf16[B, S, 512]",
    sink="fp32[16]",
    picks="i32[B, M, K]",
    scale=0.0625,
):
    kv = kv[torch.arange(q.shape[0])[:, None, None], picks].float()
    scores = q.float() @ kv.mT * scale
    p = torch.cat([scores, sink[:, None].expand(*scores.shape[:-1], 1)], -1).softmax(-1)
    return (p[..., :-1] @ kv).to(q.dtype)


@launcher("flag_gems.ops.log_softmax:log_softmax_kernel", "log_softmax", M=4096, N=262144)
def _(x="fp32[M, N]", dim=-1):
    return x.log_softmax(dim)


@launcher(
    "vllm.models.inkling2.nvidia.ops.moe_sm90:_select_kernel",
    "select_experts",
    T=128,
    requires=["0 <= bounds <= 256"],
)
def _(x="bf16[T, 4096]", w="bf16[256, 4096]", bias="fp32[256]", k=8, scale=2.5, bounds="i32[2]"):
    scores = (x.float() @ w.float().T).sigmoid()
    ids = (scores + bias).topk(k).indices
    weights, is_local = scores.gather(1, ids), (ids >= bounds[0]) & (ids < bounds[1])
    weights = (weights / weights.sum(1, keepdim=True) * scale).flatten()
    rows = torch.where(is_local.flatten(), torch.arange(ids.numel()), -1)
    return torch.where(is_local, ids - bounds[0], -1).int(), weights, rows.int()


@launcher("vllm.models.qwen4_exp.nvidia.ops.hc:_hc_silu_kernel", "hc_silu", T=65536)
def _(x="bf16[T, 320]", count=4):
    return F.silu(x / count)


def _turboquant(f, q, keys, codes, scales, table, lens):
    cache = torch.cat([keys.view(torch.uint8), codes, scales.view(torch.uint8)], -1)
    return f(q, cache, table, lens, None, q.new_zeros(16), 0.125, 4, 128, 4, key_fp8=True)


@launcher(
    "vllm.v1.attention.ops.triton_turboquant_decode:_tq_decode_stage1",
    "triton_turboquant_decode_attention",
    B=64,
    P=65536,
    call=_turboquant,
    requires=["0 <= table < P", "1 <= lens <= 8192"],
)
def _(
    q="bf16[B, 32, 128]",
    keys="fp8e4m3[P, 16, 8, 128]",
    codes="u8[P, 16, 8, 64]",
    scales="fp16[P, 16, 8, 2]",
    table="i32[B, 512]",
    lens="i32[B]",
):
    values = (
        torch.stack([codes & 15, codes >> 4], -1).flatten(-2) * scales[..., :1] + scales[..., 1:]
    )
    k, v = (x.float()[table].flatten(1, 2).transpose(1, 2) for x in (keys, values))
    scores = q.unflatten(1, (8, 4)).float() @ k.mT * 0.125
    scores = scores.masked_fill(torch.arange(8192) >= lens[:, None, None, None], -torch.inf)
    return (scores.softmax(-1) @ v).flatten(1, 2).to(q.dtype)


def _norm_rope(x, w, turns):
    cos, sin = turns[:, None].chunk(2, -1)
    return rope_halves(rms(x.unflatten(1, (-1, 128)), 1e-6) * w, cos, sin).to(x.dtype)


@launcher(
    "vllm.models.beam.nvidia.attention_ops:_qk_norm_rope_kernel",
    "beam_qk_norm_rope",
    T=65536,
    P=262144,
    requires=["0 <= at < P"],
)
def _(
    q="bf16[T, 4096]",
    k="bf16[T, 1024]",
    wq="bf16[128]",
    wk="bf16[128]",
    eps=1e-6,
    at="i64[T]",
    turns="fp32[P, 128]",
    width=128,
    rotary=128,
):
    return _norm_rope(q, wq, turns[at]).flatten(1), _norm_rope(k, wk, turns[at]).flatten(1)


@launcher(
    "vllm.models.flint.ops.qk_norm_rope:_qk_norm_rope_cache_kernel",
    "qk_norm_rope_cache",
    T=65536,
    P=262144,
    N=65536,
    requires=["0 <= at < P", "0 <= slots < 16 * N"],
    assume=["distinct(slots)"],
)
def _(
    qkv="bf16[T, 6144]",
    at="i64[T]",
    wq="bf16[128]",
    wk="bf16[128]",
    eps=1e-6,
    turns="fp32[P, 128]",
    keys="bf16[N, 16, 8, 128]",
    values="bf16[N, 16, 8, 128]",
    slots="i64[T]",
    heads=32,
    kv_heads=8,
    width=128,
):
    q, k, v = qkv.split([4096, 1024, 1024], 1)
    k.copy_(_norm_rope(k, wk, turns[at]).flatten(1))
    keys.view(-1, 1024)[slots], values.view(-1, 1024)[slots] = k, v
    return _norm_rope(q, wq, turns[at]).flatten(1)


@launcher(
    "vllm.models.deepseek_v41.common.ops.cache_utils:_dequantize_and_gather_k_nvfp4_kernel",
    "dequantize_and_gather_k_cache_triton",
    B=16,
    P=65536,
    N=256,
    requires=["0 <= table < P", "0 <= lens <= 64 * N", "cache < 127"],
)
def _(
    out="bf16[B, 64 * N, 512]",
    cache="u8[P, 64, 288]",
    lens="i32[B]",
    gather=None,
    table="i32[B, N]",
    page=64,
    offset=0,
):
    rows = cache[table].flatten(1, 2)
    values = e2m1(rows[..., :256]) * rows[..., 256:].view(FP8).float().repeat_interleave(16, -1)
    out.copy_(torch.where((torch.arange(out.shape[1]) < lens[:, None])[..., None], values, out))


@launcher(
    "vllm.model_executor.kernels.attention.dsa.sparse_mqa_logits:_expand_candidates_kernel",
    "candidate_blocks_to_sparse_indices",
    R=8192,
    requires=["-1 <= blocks < 65536", "0 <= start < 2**20", "0 <= stop < 2**20"],
)
def _(blocks="i32[R, 256]", start="i32[R]", stop="i32[R]", size=16, sparse=16):
    valid = (blocks >= 0) & (blocks * size < (stop - start)[:, None])
    count, last = valid.sum(1), torch.where(valid, blocks, 0).amax(1)
    ordered = torch.where(valid, blocks, 65536).sort().values
    ids = torch.where(torch.arange(256) < count[:, None], ordered, last[:, None])
    end = (count - 1) * size + (stop - start - last * size).clamp(1, size)
    return ids + start[:, None] // size, torch.where(count > 0, end, 0).int()


@launcher(
    "vllm.model_executor.layers.fused_moe.deep_gemm_utils:_fwd_kernel_ep_gather",
    "ep_gather",
    T=16384,
    R=262144,
    requires=["0 <= places < R", "-1 <= ids < 256"],
)
def _(
    rows="bf16[R, 7168]",
    ids="i32[T, 8]",
    gate="fp32[T, 8]",
    places="i32[T, 8]",
    local="i32[256]",
    out="bf16[T, 7168]",
):
    gate = torch.where((ids >= 0) & (local[ids.clamp(min=0)] >= 0), gate, 0)
    out.copy_((gate[..., None] * rows[places]).sum(1))


@launcher(
    "vllm.v1.worker.gpu.sample.trace_replay:_trace_replay_kernel",
    "apply_trace_tokens",
    B=1024,
    R=1024,
    L=32768,
    requires=[
        "-1 <= requests < R",
        "0 <= length <= L",
        "0 <= total < 2**20",
        "0 <= prompt < 2**20",
    ],
)
def _(
    sampled="i64[B]",
    requests="i32[B]",
    trace="i32[R, L]",
    length="i32[R]",
    total="i32[R]",
    prompt="i32[R]",
):
    row = requests.clamp(min=0)
    step = (total - prompt)[row]
    replays = (requests >= 0) & (step >= 0) & (step < length[row])
    sampled.copy_(torch.where(replays, trace[row, torch.where(replays, step, 0)], sampled))


@annotated(
    "vllm.v1.attention.backends.mla.sparse_swa:_compute_image_visibility_kernel",
    T=8192,
    N=64,
    outputs={"left_visible": "i32[T]", "right_visible": "i32[T]"},
    grid=("T",),
    requires=["0 <= span_starts < 2**20", "0 <= span_ends < 2**20", "T <= seq_lens < 2**20"],
    bind={
        "span_indptr_ptr": tfe.derived("i32[2]", lambda N: torch.arange(2) * N),
        "query_start_loc_ptr": tfe.derived("i32[2]", lambda T: torch.arange(2) * T),
        "token_to_req_indices_ptr": tfe.derived(
            "i32[T]", lambda T: torch.zeros(T, dtype=torch.int32)
        ),
        "max_image_tokens": 384,
        "token_offset": 0,
    },
)
def _(T, N, span_starts="i32[N]", span_ends="i32[N]", seq_lens="i32[1]"):
    pos = seq_lens - T + torch.arange(T)
    inside = (pos[:, None] >= span_starts) & (pos[:, None] <= span_ends)
    last = torch.where(inside, torch.arange(N), 0).amax(1)
    left, right = (pos - span_starts[last]).clamp(max=383), (span_ends[last] - pos).clamp(max=384)
    return torch.where(inside.any(1), left, 0), torch.where(inside.any(1), right, 0)


def _push(kernel, scores, lens):
    """Its launcher needs other GPUs. Here there is one, which is its own peer."""
    best = torch.zeros(scores.shape[0], 16, dtype=torch.int64, device=scores.device)
    peers = torch.tensor([best.data_ptr()], device=scores.device)
    kernel[scores.shape[0], 1](scores, lens, peers, 64, 256, 0, 1, 1, 0, 1, 256, 256, 16, 16)
    return 65535 - (best & 65535)


@launcher(
    "vllm.models.minimax_m3.nvidia.indexer_nvfp4_decode_cp:_local_topk_push_kernel",
    "_local_topk_push_kernel",
    B=64,
    call=_push,
    requires=["4096 <= lens <= 32000"],
)
def _(scores="fp32[B, 256]", lens="i32[B]"):
    hidden = torch.arange(256) >= (lens[:, None] - 1) // 128
    return scores.masked_fill(hidden, -torch.inf).topk(16).indices


def _compact(f, k, v, slots, requests, picks, lens):
    n, out = picks.shape[0], [k.new_empty(picks.numel(), 2, 256) for _ in range(2)]
    starts = torch.arange(n + 1, dtype=torch.int32, device=k.device) * 2048
    f(k, v, slots, requests, picks, lens, starts, *out, n, 2048, 2048)
    return out


@launcher(
    "sglang.srt.layers.attention.qsa.sparse_attn:_compact_kv",
    "qwen_sparse_kv_extraction_compact_triton",
    B=256,
    P=2**20,
    call=_compact,
    requires=["0 <= slots < P", "0 <= requests < 512", "0 <= lens <= 65536"],
)
def _(
    k="bf16[P, 2, 256]",
    v="bf16[P, 2, 256]",
    slots="i32[512, 65536]",
    requests="i32[B]",
    picks="i32[B, 2048]",
    lens="i32[B]",
):
    valid = (picks >= 0) & (picks < lens[:, None])
    rows = slots[requests[:, None], torch.where(valid, picks, 0)]
    return [torch.where(valid[..., None, None], x[rows], 0).flatten(0, 1) for x in (k, v)]


@launcher(
    SGLANG + "attention.qk_gemma_norm_rope:_qk_gemma_norm_rope_kernel",
    "qk_gemma_norm_rope",
    T=65536,
    P=262144,
    requires=["0 <= at < P"],
)
def _(
    qkv="bf16[T, 9216]",
    at="i64[T]",
    turns="fp32[P, 64]",
    wq="bf16[256]",
    wk="bf16[256]",
    eps=1e-6,
    heads=16,
    kv_heads=2,
    width=256,
    rotary=64,
):
    def turned(x, w):
        x = rms(x, eps) * (1 + w)
        first = rope_halves(x[..., :64], *turns[at][:, None].chunk(2, -1))
        return torch.cat([first, x[..., 64:]], -1).flatten(1).to(qkv.dtype)

    q, gate = qkv[:, :8192].unflatten(1, (16, 2, 256)).unbind(2)
    return (
        turned(q, wq),
        turned(qkv[:, 8192:8704].unflatten(1, (2, 256)), wk),
        qkv[:, 8704:],
        gate.flatten(1),
    )


POOL = SGLANG + "attention.dsa.hy4_flash_indexpool:"
PAGED = ["-1 <= pos < 64 * N", "0 <= pages < 2**20", "0 <= rows < B"]


def _slots(pages, rows, tokens, valid):
    tokens = torch.where(valid, tokens, 0)
    return torch.where(valid, pages[rows[:, None], tokens // 64] * 64 + tokens % 64, -1).int()


@launcher(POOL + "_window_kernel", "window_indices", T=16384, B=256, N=4096, requires=PAGED)
def _(pos="i32[T]", pages="i32[B, N]", rows="i32[T]", offsets=None, window=2048, width=2048):
    tokens = (pos[:, None] - window + 1).clamp(min=0) + torch.arange(width)
    return _slots(pages, rows, tokens, tokens <= pos[:, None])


@launcher(POOL + "_expand_kernel", "indexpool_expand", T=16384, B=256, N=4096, requires=PAGED)
def _(
    picked="i32[T, 511]",
    values=None,
    pos="i32[T]",
    pages="i32[B, N]",
    rows="i32[T]",
    offsets=None,
    width=2048,
):
    own = pos.clamp(min=0)[:, None] // 4
    valid = F.pad((picked >= 0) & (picked < own), (0, 1), value=True)
    order = (~valid).int().argsort(dim=1, stable=True)
    groups = torch.where(valid, torch.cat([picked, own], 1), 2**20).gather(1, order)
    tokens = (groups[..., None] * 4 + torch.arange(4)).flatten(1)
    return _slots(pages, rows, tokens, tokens <= pos[:, None])


@launcher(
    SGLANG + "quantization.fp8_kernel:_per_tensor_quant_mla_fp8_stage2",
    "per_tensor_quant_mla_fp8",
    T=16384,
    requires=["scale == 0"],
)
def _(x="bf16[128, T, 128]", scale="fp32[1]"):
    scale.copy_(x.float().abs().amax().clamp(min=1e-12) / 448)
    return to_fp8(x / scale), scale


@annotated(
    SGLANG + "attention.unlimited_ocr_dash.route:_entmax_tiled_kernel",
    B=256,
    outputs={"out_idx": "i32[B, 64]", "out_bias": "fp32[B, 64]"},
    grid=("B",),
    requires=["-100 <= sc <= 100"],
    bind={
        "img_ptr": None,
        "lo_ptr": tfe.derived("i32[B]", lambda B: torch.zeros(B, dtype=torch.int32)),
        "hi_ptr": tfe.derived("i32[B]", lambda B: torch.full((B,), 64)),
        "stride_sc_n": 64,
        "stride_img_n": 0,
        "stride_oi_n": 64,
        "stride_ob_n": 64,
        "W": 64,
        "idx_scale": 1.0,
        "prior_floor": 1e-6,
        "inv_sigma": 0.5,
        "K": 64,
        "M": 64,
        "TILE": 64,
        "HAS_IMG": False,
    },
)
def _(B, sc="fp32[B, 64]"):
    z, lo, hi = (sc - sc.amax(1, keepdim=True)) / 2, -torch.ones(B, 1), torch.zeros(B, 1)
    for _ in range(24):
        middle = (lo + hi) / 2
        heavy = (z - middle).relu().square().sum(1, keepdim=True) > 1
        lo, hi = torch.where(heavy, middle, lo), torch.where(heavy, hi, middle)
    logs = (z - (lo + hi) / 2).relu().square().clamp(min=1e-6).log()
    return torch.arange(64).expand(B, 64), (logs - logs.mean(1, keepdim=True)) / 2


def _layout(f, request, pos):
    """Decoding: each row is a group of its own."""
    rows = torch.arange(pos.shape[0], device=pos.device)
    options = {"floor": None, "num_groups": None, "padded_rows": None}
    found = f(request, pos, rows, rows, rows, zero_row=0, window=128, capacity=256, **options)
    return found["indices"], found["lengths"], found["history_src"]


@launcher(
    SGLANG + "kvcache.dsv41_window_layout:_window_layout_queries",
    "build_window_layout",
    T=4096,
    call=_layout,
    requires=["0 <= request < 4096", "0 <= pos < 2**20"],
)
def _(request="i64[T]", pos="i64[T]"):
    row, back = torch.arange(pos.shape[0])[:, None], torch.arange(128)
    places = torch.where(back == 0, pos.shape[0] * 128 + row, row * 128 + 128 - back)
    earlier = pos[:, None] - 128 + back
    sources = torch.where(earlier >= 0, request[:, None] * 256 + earlier % 256, 0).flatten()
    return (
        torch.where(back <= pos[:, None], places, -1).int(),
        (pos + 1).clamp(max=128).int(),
        sources,
    )


def _plan(C):
    """One tile of one head, which every program has a part of."""
    cta = torch.arange(C)[:, None]
    return torch.cat([cta * 0, cta * 0, cta, cta * 0, cta * 0, cta + 1, cta * 0 + C], 1)


@annotated(
    SGLANG + "attention.beam_shared_context_variable_width_stream_k:_variable_width_merge_kernel",
    C=(2, 264),
    outputs={"output": "bf16[16, 128]"},
    grid=("C", 2),
    bind={
        "plan": tfe.derived("i32[C, 7]", _plan),
        "tiles": tfe.derived("i32[5]", lambda: torch.tensor([0, 1, 15, 0, 0])),
        "stride_out_row": 128,
        "stride_out_head": 128,
        "HEAD_DIM": 128,
        "BLOCK_M": 16,
        "BLOCK_D": 128,
        "MERGE_BEAMS": 8,
        "TILE_FIELDS": 5,
        "PLAN_FIELDS": 7,
    },
)
def _(C, partial_output="fp32[2 * C, 16, 128]", partial_lse="fp32[2 * C, 16]"):
    slots = (2 * torch.arange(C)).clamp(min=1)
    return ((partial_lse[slots] * math.log(2)).softmax(0)[..., None] * partial_output[slots]).sum(0)


@launcher(
    SGLANG + "attention.linear.seg_la:seg_la_d_kernel",
    "seg_la_fwd",
    B=512,
    P=1024,
    requires=["0 <= slots < P"],
    assume=["distinct(slots)"],
    call=lambda f, *a: f(*a[:5], SimpleNamespace(batch_size=a[0].shape[0], s_offsets=a[5])),
)
def _(
    q="bf16[B, 16, 128]",
    k="bf16[B, 16, 128]",
    v="bf16[B, 16, 128]",
    pool="fp32[P, 16, 128, 128]",
    decay="fp32[16]",
    slots="i32[B]",
):
    pool[slots] = h = (
        pool[slots] * (-decay).exp()[:, None, None] + k[..., None].float() * v[:, :, None]
    )
    return ((q[..., None] * h).sum(2) * 128**-0.5).to(q.dtype)


@launcher(SGLANG + "attention.ssmax:_ssmax_scale_q_kernel", "ssmax_scale_q", T=65536)
def _(q="bf16[T, 40, 128]", log_pos="fp32[T]", s="fp32[40]", b="fp32[40]"):
    return (q * (log_pos[:, None] * s + b)[..., None]).to(q.dtype)


@launcher(
    SGLANG + "attention.unlimited_ocr_dash.decode_meta:_cos_sin_2d_kernel",
    "page2d_cos_sin",
    T=4096,
    requires=["0 <= tok_pos < 2**20", "0 <= page_pos < 2**20"],
)
def _(
    *,
    inv_tok="fp32[48]",
    inv_page="fp32[16]",
    tok_pos="i64[T]",
    page_pos="i64[T]",
    dim=128,
    page_mod=64,
    dtype=torch.bfloat16,
    out_cos="bf16[T, 128]",
    out_sin="bf16[T, 128]",
):
    angles = torch.cat([tok_pos[:, None] * inv_tok, page_pos[:, None] % page_mod * inv_page], 1)
    return out_cos.copy_(angles.cos().repeat(1, 2)), out_sin.copy_(angles.sin().repeat(1, 2))
