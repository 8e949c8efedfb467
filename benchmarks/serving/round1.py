"""The claims of round 1."""

import math
from types import SimpleNamespace

import torch
import torch.nn.functional as F

import theformalera as tfe
from claims import annotated, launcher
from formulas import (
    FP8,
    block_ends,
    e2m1,
    per_head_fp8,
    per_tensor_fp8,
    rms,
    rope_halves,
    rope_pairs,
    sorted_places,
    to_fp8,
    token_table,
)

MAMBA = "mamba_ssm.ops.triton."


@launcher(MAMBA + "k_activations:_swiglu_fwd_kernel", "_swiglu_fwd", T=65536)
def _(xy="bf16[T, 8192]"):
    return F.silu(xy[:, :4096]) * xy[:, 4096:]


@launcher(MAMBA + "ssd_state_passing:_state_passing_fwd_kernel", "_state_passing_fwd", B=8, C=256)
def _(states="fp32[B, C, 32, 8192]", decay="fp32[B, 32, C]", first="fp32[B, 32, 8192]"):
    def step(h, new, a):
        return a.exp()[..., None] * h + new, h

    last, before = tfe.scan(step, first, (states, decay.transpose(1, 2)))
    return before, last


@launcher(
    MAMBA + "mamba3.mamba3_mimo_utils:dacs_segsum_kernel", "compute_dacs_segsum_triton", B=16, C=256
)
def _(da="fp32[B, 32, 64 * C]", chunk=64):
    a, i = da.unflatten(2, (-1, chunk)), torch.arange(chunk)
    after = a.sum(-1, keepdim=True) - a.cumsum(-1)
    between = torch.where(i[:, None] > i, a[..., None], 0).cumsum(-2)
    return a.cumsum(-1).clamp(max=0).flatten(2), after.clamp(max=0).flatten(2), between.clamp(max=0)


@launcher(
    MAMBA + "mamba3.mamba3_siso_step:mamba3_siso_step_kernel",
    "mamba3_siso_step",
    B=1024,
    call=lambda f, *a: f(*a[:11], a[11:]),
)
def _(
    q="bf16[B, 1, 128]",
    k="bf16[B, 1, 128]",
    v="bf16[B, 32, 64]",
    adt="fp32[B, 32]",
    dt="fp32[B, 32]",
    trap="bf16[B, 32]",
    qb="fp32[32, 128]",
    kb="fp32[32, 128]",
    angles="fp32[B, 32, 32]",
    d="fp32[32]",
    z="bf16[B, 32, 64]",
    angle0="fp32[B, 32, 32]",
    h="fp32[B, 32, 64, 128]",
    k0="fp32[B, 32, 128]",
    v0="bf16[B, 32, 64]",
):
    angle = angle0 + angles.tanh() * math.pi * dt[..., None]
    angle = angle - 2 * math.pi * torch.floor(angle / (2 * math.pi))
    turn = F.pad(angle, (0, 32))
    q, k = (rope_pairs(x, turn.cos(), turn.sin()) for x in (q + qb, k + kb))
    alpha, dt, trap = (x[..., None, None] for x in (adt.exp(), dt, trap.float().sigmoid()))
    h = alpha * (h + dt * (1 - trap) * v0[..., None] * k0[:, :, None])
    h = h + trap * dt * v[..., None] * k[:, :, None]
    out = ((h * q[:, :, None]).sum(-1) + d[:, None] * v) * F.silu(z)
    return out.to(v.dtype), [angle, h, k, v]


def _windows(q):
    hi = torch.arange(q.shape[2], dtype=torch.int32, device=q.device).repeat(q.shape[0], 1)
    return (hi - 1023).clamp(min=0), hi


@launcher(
    "unsloth.kernels.large_head_attention:_lh_fwd",
    "_fwd_impl",
    B=4,
    S=32768,
    requires=["0 < scale <= 1"],
    call=lambda f, q, k, v, scale: f(q, k, v, *_windows(q), scale)[0],
)
def _(q="bf16[B, 8, S, 512]", k="bf16[B, 2, S, 512]", v="bf16[B, 2, S, 512]", scale="fp32"):
    i = torch.arange(q.shape[2])
    scores = q @ k.repeat_interleave(4, 1).mT * scale
    hidden = (i > i[:, None]) | (i < i[:, None] - 1023)
    return scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v.repeat_interleave(4, 1)


@launcher("unsloth.kernels.fp8:_fp8_block_gemv_kernel", "_fp8_block_gemv", M=16)
def _(x="bf16[M, 4096]", w="fp8e4m3[4096, 4096]", s="fp32[32, 32]", n=128, k=128):
    return (x.float() @ (w.float() * s.repeat_interleave(n, 0).repeat_interleave(k, 1)).T).to(
        x.dtype
    )


@launcher(
    "unsloth.kernels.qk_norm_rope:_qk_norm_rope_forward",
    "_launch_forward",
    B=8,
    S=32768,
    call=lambda f, *a: f(*a, None, 1e-6, 1e-6, False, lambda kernel: kernel)[:2],
)
def _(
    q="bf16[B, S, 32, 128]",
    k="bf16[B, S, 8, 128]",
    wq="bf16[128]",
    wk="bf16[128]",
    cos="bf16[S, 128]",
    sin="bf16[S, 128]",
):
    cos, sin = cos[:, None, :64], sin[:, None, :64]
    return tuple(rope_halves(rms(x, 1e-6) * w, cos, sin).to(x.dtype) for x, w in ((q, wq), (k, wk)))


@launcher("unsloth.kernels.swiglu:_fg_kernel", "swiglu_fg_kernel", B=16, S=32768)
def _(e="bf16[B, S, 14336]", g="bf16[B, S, 14336]"):
    return F.silu(e) * g


@launcher(
    "torchao.prototype.attention.quantization.triton_hadamard_qkv_quantization:hadamard_single_phase1_kernel",
    "triton_fp8_hadamard_sdpa_quantize",
    B=4,
    S=16384,
)
def _(q="bf16[B, 8, S, 64]", k="bf16[B, 8, S, 64]", v="bf16[B, 8, S, 64]", chunks=8):
    i = torch.arange(64)
    signs = 1 - 2 * (sum(((i[:, None] & i) >> bit) & 1 for bit in range(6)) % 2)
    parts = [per_head_fp8(x.float() @ signs.float() / 8) for x in (q, k, v)]
    return (*(part[0] for part in parts), *(part[1] for part in parts))


@launcher(
    "torchao.prototype.fp8_sdpa_inference.fp8_sdpa_quantization:q_reduce_kernel",
    "q_quantize_func",
    B=4,
    S=16384,
)
def _(x="bf16[B, 24, S, 128]", chunks=8):
    return per_head_fp8(x)


TENSORWISE = "torchao.prototype.float8nocompile.kernels.fp8_dynamic_tensorwise:"


@launcher(
    TENSORWISE + "_to_fp8_col_major_t_and_non_t",
    "hp_to_fp8_col_major_t_and_non_t",
    M=65536,
    call=lambda f, x: tuple(each._data for each in f(x, FP8, None)),
)
def _(x="bf16[M, 4096]"):
    return per_tensor_fp8(x), per_tensor_fp8(x).T


@launcher(
    TENSORWISE + "_to_fp8_row_major_t",
    "hp_to_fp8_row_major_t",
    M=65536,
    call=lambda f, x: f(x, FP8, None)._data,
)
def _(x="bf16[M, 4096]"):
    return per_tensor_fp8(x).T


def _decode(f, q, k, v, g, beta, pool, slots):
    starts = torch.arange(slots.shape[0] + 1, dtype=torch.int32, device=q.device)
    return f(q, k, v, g, beta, 0.125, pool, True, starts, slots)[0]


@launcher(
    "flag_gems.fused.FLA.fused_recurrent:fused_recurrent_gated_delta_rule_fwd_sp_for_qwen3_next_kernel",
    "fused_recurrent_gated_delta_rule_fwd",
    T=64,
    P=1024,
    requires=["0 <= slots < P"],
    assume=["distinct(slots)"],
    call=_decode,
)
def _(
    q="bf16[1, T, 4, 128]",
    k="bf16[1, T, 4, 128]",
    v="bf16[1, T, 8, 128]",
    g="fp32[1, T, 8]",
    beta="bf16[1, T, 8]",
    pool="fp32[P, 8, 128, 128]",
    slots="i32[T]",
):
    q, k = (x[0].repeat_interleave(2, 1)[..., None] for x in (q, k))
    h = pool[slots] * g[0, ..., None, None].exp()
    h = h + k * ((v[0] - (h * k).sum(2)) * beta[0, ..., None])[:, :, None]
    pool[slots] = h
    return (h * q * 0.125).sum(2)[None].to(v.dtype)


@launcher("flag_gems.fused.geglu:geglu_kernel", "geglu", T=65536)
def _(x="bf16[T, 8192]"):
    return F.gelu(x[:, :4096], approximate="tanh") * x[:, 4096:]


@launcher("flag_gems.ops.vector_norm:min_norm_kernel_1", "vector_norm", N=2**24)
def _(x="fp32[N]", order=-math.inf):
    return x.abs().amin()


@launcher("flag_gems.ops.vector_norm:max_norm_kernel_2", "vector_norm", N=2**24)
def _(x="fp32[N]", order=math.inf):
    return x.abs().amax()


@launcher(
    "flag_gems.fused.weight_norm:weight_norm_except_dim_kernel",
    "weight_norm_except_dim",
    A=512,
    B=512,
)
def _(v="fp32[A, B, 7]", g="fp32[1, B, 1]", dim=1):
    norm = (v.square().sum((0, 2), keepdim=True) + torch.finfo(torch.float32).tiny).sqrt()
    return v * g / norm, norm


def _whole_rows(f, x, k):
    starts = torch.zeros(x.shape[0], dtype=torch.int32, device=x.device)
    return f(x, starts, starts + x.shape[1], k).sort().values


@launcher(
    "flag_gems.fused.DSA.bin_topk:kernel_tle_bucket_sort_topk",
    "tle_bucket_sort_topk",
    B=256,
    S=(2048, 131072),
    call=_whole_rows,
)
def _(x="fp32[B, S]", k=2048):
    return x.topk(k).indices.sort().values.int()


@launcher(
    "vllm.models.inkling2.nvidia.ops.attention:_log_scaling_tau_kernel",
    "compute_log_scaling_tau",
    T=65536,
    requires=["0 <= positions < 1048576"],
)
def _(positions="i64[T]", floor=128000, alpha=0.1):
    return 1 + alpha * ((positions + 1) / floor).clamp(min=1).log()


@launcher(
    "vllm.models.inkling.nvidia.ops.qkvr_prep:_rel_proj_throughput_kernel", "qkvr_rel_proj", T=32768
)
def _(
    qkvr="bf16[T, 3328]",
    w="bf16[16, 1024]",
    out="bf16[T, 16, 1024]",
    tau="fp32[T]",
    *,
    num_q_heads=16,
    num_kv_heads=4,
    head_dim=128,
    d_rel=16,
):
    out.copy_(qkvr[:, 3072:].unflatten(1, (16, 16)) @ w * tau[:, None, None])


def _mixed(f, window, decode, lens, prefill, seq_len, swa, table):
    """One request is being prefilled, after the tokens that decode."""
    d, p = window.shape[0], prefill.shape[0]
    zeros = torch.zeros(d + p, dtype=torch.int32, device=window.device)
    starts = torch.arange(2, dtype=torch.int32, device=window.device) * p + d
    tables = starts, seq_len, zeros, swa, 64, table, 64
    return f(window, decode, lens, prefill, *tables, 128, 4, 512, replay_start=zeros)


@launcher(
    "vllm.models.deepseek_v41.common.ops.cache_utils:_build_flashinfer_mixed_sparse_indices_kernel",
    "build_flashinfer_mixed_sparse_indices",
    D=256,
    P=8192,
    call=_mixed,
    requires=[
        "-1 <= window < 2**24",
        "-1 <= decode < 2**24",
        "0 <= lens <= 512",
        "-1 <= prefill < 16384",
        "P <= seq_len <= 65536",
        "0 <= swa < 65536",
        "0 <= table < 65536",
    ],
)
def _(
    window="i32[D, 128]",
    decode="i32[D, 512]",
    lens="i32[D]",
    prefill="i32[P, 512]",
    seq_len="i32[1]",
    swa="i32[1, 1024]",
    table="i32[1, 256]",
):
    def slots(pages, at, valid):
        at = torch.where(valid, at, 0)
        return torch.where(valid, pages[0][at // 64] * 64 + at % 64, -1)

    pos = (seq_len - prefill.shape[0] + torch.arange(prefill.shape[0]))[:, None]
    near, count = (pos - 127).clamp(min=0) + torch.arange(128), ((pos + 1) // 4).clamp(max=512)
    far = slots(table, prefill, (prefill >= 0) & (torch.arange(512) < count))
    rows = torch.cat([window, decode], 1), torch.cat([slots(swa, near, near <= pos), far], 1)
    return torch.cat(rows).int(), (128 + torch.cat([lens, count[:, 0]])).int()


def _paged_decode(f, q, k, v, table, lens):
    out, one = torch.empty_like(q), torch.ones(1, device=q.device)
    starts = torch.arange(q.shape[0] + 1, dtype=torch.int32, device=q.device)
    f(q, None, None, out, "auto", k, v, table, starts, lens, 8192, 1, one, one, sm_scale=0.125)
    return out


@launcher(
    "vllm.v1.attention.ops.chunked_prefill_paged_decode:kernel_paged_attention_2d",
    "chunked_prefill_paged_decode",
    B=256,
    P=65536,
    requires=["0 <= table < P", "1 <= lens <= 8192"],
    call=_paged_decode,
)
def _(
    q="bf16[B, 32, 128]",
    k="bf16[P, 8, 16, 16, 8]",
    v="bf16[P, 8, 128, 16]",
    table="i32[B, 512]",
    lens="i32[B]",
):
    k = k[table].permute(0, 2, 1, 4, 3, 5).flatten(4).flatten(2, 3)
    v = v[table].permute(0, 2, 1, 4, 3).flatten(2, 3)
    scores = q.unflatten(1, (8, 4)).float() @ k.float().mT * 0.125
    scores = scores.masked_fill(torch.arange(8192) >= lens[:, None, None, None], -torch.inf)
    p = (scores - scores.amax(-1, keepdim=True)).exp()
    return (p @ v.float() / (p.sum(-1, keepdim=True) + 1e-10)).flatten(1, 2).to(q.dtype)


@launcher(
    "vllm.models.deepseek_v41.common.ops.fused_compress_quant_cache:_fused_save_compress_norm_kernel",
    "fused_save_compress_norm",
    T=65536,
)
def _(
    x="fp32[T, 512]",
    positions="i64[T]",
    state=None,
    slots="i64[T]",
    starts=None,
    requests=None,
    w="bf16[512]",
    eps=1e-6,
    ratio=1,
    out="bf16[T, 512]",
):
    out.copy_(torch.where(slots[:, None] >= 0, rms(x, eps) * w, out))


@annotated(
    "vllm.v1.attention.backends.flashinfer:_copy_page_indices_kernel",
    B=1024,
    S=16384,
    outputs={"page_indices": "i32[B, S]"},
    lengths={"S": "lens"},
    grid=("B",),
    bind={"BLOCK_SIZE": 1024},
    layout={
        "page_indices": tfe.layout.ragged("cu_num_blocks"),
        "block_table": tfe.layout.strided("block_table_stride", 1),
    },
)
def _(block_table="i32[B, S]", lens="i32[B]"):
    return block_table


@launcher(
    "vllm.models.deepseek_v4.common.ops.vision:_qk_rotary_kernel", "vision_qk_rotary", T=65536
)
def _(qkv="bf16[T, 3072]", cos="fp32[T, 1, 32]", sin="fp32[T, 1, 32]", heads=16, width=64):
    q, k, _ = qkv.unflatten(1, (3, heads, width)).unbind(1)
    return rope_halves(q, cos, sin).to(q.dtype), rope_halves(k, cos, sin).to(q.dtype)


def _shrink(f, x, a, ids, adapters, enabled):
    out, n = x.new_zeros(1, x.shape[0], 2, 16), 2 * x.shape[0]
    sizes = 16, x.shape[0], 16 * n, 2048, n, 8, 1, 16, 16, 64, 1, 4, 3, 1, 1
    f(out, x, [a], None, None, ids, None, adapters, 2, adapters, enabled, x.device, *sizes, None)
    return out[0]


@launcher(
    "vllm.lora.ops.triton_ops.fused_moe_lora_fp8_op:_fused_moe_lora_kernel_fp8",
    "_fused_moe_lora_shrink_fp8",
    T=256,
    call=_shrink,
    requires=["0 <= ids < 8", "0 <= adapters < 4", "enabled == 1"],
)
def _(
    x="bf16[T, 2048]",
    a="bf16[4, 8, 16, 2048]",
    ids="i32[T, 2]",
    adapters="i32[T]",
    enabled="i32[5]",
):
    return torch.einsum("tk,tjnk->tjn", x, a[adapters[:, None], ids])


@annotated(
    "vllm.models.deepseek_v41.nvidia.ops.engram_pool:_unpack_fp8_kernel",
    T=16384,
    outputs={"values": "u8[T, 8, 256]", "scales": "u8[cdiv(T, 128), 16, 32, 4, 4]"},
    grid=("cdiv(T, 128) * 64",),
    bind={
        "slots": None,
        "ready": None,
        "num_tokens": "T",
        "table": 0,
        "HEADS": 8,
        "DIM": 256,
        "ROW_STRIDE": 272,
        "PLACED": True,
        "BLOCK": 16,
    },
)
def _(T, rows="u8[T, 8, 272]"):
    scales = F.pad(rows[..., 256:264].flatten(1), (0, 0, 0, (T + 127) // 128 * 128 - T))
    return rows[..., :256], scales.view(-1, 4, 32, 16, 4).permute(0, 3, 2, 1, 4)


@launcher(
    "vllm.model_executor.layers.rotary_embedding.packed_qk_rope:_packed_qk_rope_kernel",
    "packed_qk_rope_",
    T=65536,
    call=lambda f, qkv, freqs: f(qkv, torch.view_as_complex(freqs)),
)
def _(qkv="bf16[T, 3, 16, 72]", freqs="fp32[T, 36, 2]"):
    qkv[:, :2] = rope_pairs(qkv[:, :2], freqs[:, None, None, :, 0], freqs[:, None, None, :, 1])


def _before(x, ends):
    return torch.where(torch.arange(x.shape[1], device=x.device) < ends[:, None], x, 0)


@launcher(
    "vllm.model_executor.layers.sparse_attn_indexer:_upcast_logits_kernel",
    "as_fp32_logits",
    T=8192,
    S=131072,
    requires=["0 <= ends <= S"],
    call=lambda f, x, ends: _before(f(x, ends), ends),
)
def _(x="bf16[T, S]", ends="i32[T]"):
    return _before(x.float(), ends)


SGLANG = "sglang.kernels.ops."


@launcher(
    SGLANG + "diffusion.norm.h3_vae_fused_norm:_scale_add_rmsnorm_kernel",
    "h3_vae_scale_add_rmsnorm",
    T=65536,
)
def _(
    residual="fp32[T, 2048]", update="bf16[T, 2048]", scale="fp32[2048]", w="fp32[2048]", eps=1e-6
):
    residual += update * scale
    return residual, rms(residual, eps) * w


def _expand(f, a, b, gate, ids):
    out = a.new_empty(a.shape[0], 4096)
    config = {"BLOCK_SIZE_M": 16, "BLOCK_SIZE_N": 64}
    f(a, b, out, gate, ids, *token_table(ids, 8, 16), config, True, False)
    return out


@launcher(
    "sglang.srt.lora.trtllm_lora_temp.specialized_expand:_moe_lora_expand_add_kernel",
    "_invoke_moe_lora_expand_add",
    T=16384,
    requires=["0 <= ids < 8"],
    call=_expand,
)
def _(a="bf16[2 * T, 32]", b="bf16[8, 4096, 32]", gate="fp32[T, 2]", ids="i32[T, 2]"):
    return (torch.einsum("tr,tnr->tn", a, b[ids.flatten()]) * gate.view(-1, 1)).to(a.dtype)


@launcher(
    SGLANG + "attention.dsv4.rope:apply_rotary_emb_triton_kernel",
    "apply_rotary_emb_triton",
    T=65536,
    P=1048576,
    requires=["0 <= at < P"],
    call=lambda f, x, freqs, at: f(x, torch.view_as_complex(freqs), at),
)
def _(x="bf16[T, 64, 64]", freqs="fp32[P, 32, 2]", at="i64[T]"):
    return x.copy_(rope_pairs(x, freqs[at][:, None, :, 0], freqs[at][:, None, :, 1]))


def _small_sort(f, ids, gate, x):
    size = ids.numel() + 128 * 31
    slots, weights, used = ids.new_zeros(size), gate.new_zeros(size), ids.new_empty(2)
    f(
        ids,
        gate,
        slots,
        weights,
        ids.new_zeros(size // 32 + 1),
        used,
        torch.empty_like(x),
        32,
        x,
        128,
    )
    return weights, used[0]


@launcher(
    SGLANG + "moe.moe_sorting_small:_moe_sorting_small_kernel_distributed",
    "_run_small_sort",
    T=(9, 16),
    requires=["0 <= ids < 128"],
    call=_small_sort,
)
def _(ids="i32[T, 8]", gate="fp32[T, 8]", x="bf16[T, 2048]"):
    weights = gate.new_zeros(ids.numel() + 128 * 31)
    weights = weights.scatter(0, sorted_places(ids, 128, 32), gate.flatten())
    return weights, block_ends(ids, 128, 32)[-1].int()


def _records(f, x):
    records = torch.empty(*x.shape[:3], 132, dtype=torch.uint8, device=x.device)
    f([x], records)
    return records.view(FP8)[..., :128], records.view(torch.float32)[..., 32]


@launcher(
    SGLANG + "quantization.ulysses_fp8:_quantize_records",
    "quantize_records",
    B=4,
    S=65536,
    call=_records,
)
def _(x="bf16[B, S, 24, 128]"):
    top = x.float().abs().amax(-1)
    scale = torch.where(top > 0, top / 448, 1)
    return to_fp8(x / scale[..., None]), scale


@annotated(
    SGLANG + "attention.minimax_sparse.decode.verify_topk_idx:_verify_score_nvfp4_kernel",
    P=4096,
    N=256,
    outputs={"score": "fp32[4, 4, N]"},
    requires=["0 <= pages < P", "8 <= s < 127"],
    grid=(8, 1),
    bind={
        "k_payload_ptr": "k",
        "k_scale_ptr": "s",
        "max_slots": "P * 128",
        "num_reqs": 1,
        "gqa_group_size": 4,
        "topk": 16,
        "sm_scale": 0.125,
        "req_to_token_ptr": tfe.derived(
            "i32[N * 128]", lambda pages: (pages[:, None] * 128 + torch.arange(128)).flatten()
        ),
        "seq_lens": tfe.derived("i32[4]", lambda N: torch.full((4,), N * 128)),
        "slot_ids": tfe.derived("i32[4]", lambda: torch.zeros(4, dtype=torch.int32)),
        "init_blocks": 0,
        "local_blocks": 0,
        "stride_q_b": 512,
        "stride_q_h": 128,
        "stride_q_d": 1,
        "pay_page": 8192,
        "pay_head": 8192,
        "pay_row": 64,
        "sc_page": 1024,
        "sc_head": 1024,
        "sc_row": 8,
        "stride_r2t_b": "N * 128",
        "stride_s_h": "4 * N",
        "stride_s_b": "N",
        "stride_s_n": 1,
        "block_size": 128,
        "NUM_DRAFT": 4,
        "BLOCK_SIZE_M": 16,
        "HEAD_DIM": 128,
        "NUM_KV_CHUNKS": 8,
        "SKIP_TRIVIAL_TOPK_SCORE": False,
        "PAGE_SIZE": 128,
    },
)
def _(q="bf16[4, 4, 128]", k="u8[P, 128, 64]", s="u8[P, 128, 8]", pages="i32[N]"):
    s = (1 + (s & 7) / 8) * torch.exp2((s >> 3).float() - 7)
    keys = (e2m1(k) * s.repeat_interleave(16, -1))[pages]
    return torch.einsum("thd,njd->htnj", q.float(), keys).amax(-1) * 0.125 / math.log(2)


@launcher(SGLANG + "gemm.router_gemm_fp32:_router_reduce_kernel", "router_gemv_fp32", M=256)
def _(x="bf16[M, 4096]", w="fp32[4096, 256]"):
    return x.float() @ w


def _prologue(f, q, k, g):
    """One sequence of whole chunks."""
    n, like = q.shape[0] // 64, {"dtype": torch.int32, "device": q.device}
    chunks = torch.arange(n, **like)[:, None] * torch.arange(2, **like)
    return f(q, k, g, 0.125, torch.arange(2, **like) * q.shape[0], chunks, n)


@launcher(
    SGLANG + "attention.linear.kda_blackwell.prologue:_kda_prologue_kernel",
    "kda_prologue",
    C=1024,
    call=_prologue,
    requires=["-1 <= g <= 0"],
)
def _(q="bf16[64 * C, 32, 128]", k="bf16[64 * C, 32, 128]", g="fp32[64 * C, 32, 128]"):
    g = g.unflatten(0, (-1, 64))
    so_far, less = g.cumsum(1).flatten(0, 1), (g.cumsum(1) - g.sum(1, keepdim=True)).flatten(0, 1)
    scaled = (k, less), (k, -less), (k, so_far), (q * 0.125, so_far), (q * 0.125, less)
    return (*((x * power.exp()).to(q.dtype) for x, power in scaled), so_far)


@launcher(
    SGLANG + "mamba.inkling_sconv_triton:_update_sconv_cache_kernel",
    "update_sconv_cache",
    B=256,
    P=1024,
    L=512,
    requires=["0 <= slots < P"],
    assume=["distinct(slots)"],
    call=lambda f, x, *a: f(
        x.flatten(0, 1), *a, torch.arange(x.shape[0] + 1, device=x.device) * x.shape[1]
    ),
)
def _(x="fp16[B, L, 4096]", cache="fp16[P, 3, 4096]", slots="i32[B]", has_state="bool[B]"):
    old = torch.where(has_state[:, None, None], cache[slots], 0)
    cache[slots] = torch.cat([old, x], 1)[:, -3:]


def _tail(f, rows, places, delta, gate, ids, adapters):
    out = torch.empty_like(delta)
    routing = SimpleNamespace(
        num_tokens=ids.shape[0], group_ids=ids, token_slots=adapters, width=8, max_loras=4
    )
    config = {"BLOCK_SIZE_H": 512, "num_warps": 4, "num_stages": 2}
    f(
        num_local_experts=32,
        down_rows=rows,
        pair_to_row=places,
        token_delta=delta,
        routing=routing,
        topk_weights=gate,
        routed_scaling_factor=2.5,
        output=out,
        config=config,
    )
    return out


@launcher(
    SGLANG + "lora.moe.finalize:_shared_token_delta_tail_kernel",
    "invoke_shared_token_delta_tail",
    T=16384,
    R=262144,
    requires=["0 <= places < R"],
    call=_tail,
)
def _(
    rows="bf16[R, 4096]",
    places="i32[T, 8]",
    delta="bf16[T, 4096]",
    gate="fp32[T, 8]",
    ids="i32[T, 8]",
    adapters="i32[T]",
):
    base = (torch.where((ids >= 0) & (ids < 32), gate, 0)[..., None] * rows[places]).sum(1)
    extra = torch.where(((adapters >= 0) & (adapters < 4))[:, None], delta, 0)
    return (2.5 * (base + extra)).to(rows.dtype)


def _beams(f, q, k, v, context, decoded, steps):
    """One prompt, whose beams are the rows of `q` in order."""
    like = {"dtype": torch.int32, "device": q.device}
    rows, starts = torch.arange(4, **like)[None], torch.arange(2, **like) * context.shape[0]
    return f(q, k, v, rows, context, starts, decoded, steps, softmax_scale=0.125, num_splits=4)


@launcher(
    SGLANG + "attention.beam_shared_context_split_kv:_shared_context_split_kv_kernel",
    "shared_context_attention_split_kv",
    S=32768,
    call=_beams,
    requires=["0 <= context < 65536", "0 <= decoded < 65536", "1 <= steps <= 8"],
)
def _(
    q="bf16[4, 32, 128]",
    k="bf16[65536, 8, 128]",
    v="bf16[65536, 8, 128]",
    context="i32[S]",
    decoded="i32[1, 32]",
    steps="i32[1]",
):
    slots = torch.cat([context.expand(4, -1), decoded.view(8, 4).T], 1)
    scores = torch.einsum("bhgd,bshd->bhgs", q.unflatten(1, (8, 4)), k[slots]) * 0.125
    p = scores.masked_fill(torch.arange(slots.shape[1]) >= context.shape[0] + steps, -torch.inf)
    return torch.einsum("bhgs,bshd->bhgd", p.softmax(-1), v[slots]).flatten(1, 2)
