"""The claims of round 3."""

import math
from types import SimpleNamespace

import torch
import torch.nn.functional as F

import theformalera as tfe
from claims import annotated, launcher
from formulas import FP8, per_head_fp8, per_tensor_fp8, rms, rope_halves, rope_pairs, to_fp8

MAMBA, SGLANG = "mamba_ssm.ops.triton.", "sglang.kernels.ops."
SOFTMAX = tfe.literal("softmax")


@launcher(
    MAMBA + "ssd_chunk_scan:_chunk_scan_fwd_kernel",
    "_chunk_scan_fwd",
    B=8,
    C=128,
    call=lambda f, *a: f(*a)[0],
)
def _(
    cb="fp32[B, C, 1, 256, 256]",
    x="bf16[B, 256 * C, 32, 64]",
    dt="fp32[B, 32, C, 256]",
    da="fp32[B, 32, C, 256]",
    c="bf16[B, 256 * C, 1, 128]",
    states="bf16[B, C, 32, 64, 128]",
    d="fp32[32]",
):
    x, c = x.unflatten(1, (-1, 256)).float(), c[:, :, 0].unflatten(1, (-1, 256)).float()
    weight = (da[..., None] - da[..., None, :]).clamp(max=0).exp() * dt[..., None, :]
    within = torch.einsum("bhcij,bcjhp->bcihp", (weight * cb.transpose(1, 2)).tril(), x)
    carried = torch.einsum("bcin,bchpn,bhci->bcihp", c, states.float(), da.exp())
    return (within + carried + x * d[:, None]).flatten(1, 2).to(states.dtype)


def _one_sequence(f, da):
    return f(da, 64, torch.arange(2, dtype=torch.int32, device=da.device) * da.shape[2])[:2]


@launcher(
    MAMBA + "mamba3.mamba3_mimo_utils:dacs_segsum_kernel_varlen",
    "compute_dacs_segsum_triton_varlen",
    C=256,
    call=_one_sequence,
)
def _(da="fp32[1, 32, 64 * C]"):
    a = da.unflatten(2, (-1, 64))
    return [x.clamp(max=0).flatten(2) for x in (a.cumsum(-1), a.sum(-1, True) - a.cumsum(-1))]


@launcher(
    MAMBA + "mamba3.mamba3_siso_fwd:mamba3_siso_fwd_kernel",
    "mamba3_siso_fwd",
    B=8,
    S=32768,
    requires=["adt <= 0"],
    call=lambda f, *a: f(*a)[0],
)
def _(
    q="bf16[B, S, 1, 128]",
    k="bf16[B, S, 1, 128]",
    v="bf16[B, S, 32, 64]",
    adt="fp32[B, 32, S]",
    dt="fp32[B, 32, S]",
    trap="bf16[B, 32, S]",
    qb="fp32[32, 128]",
    kb="fp32[32, 128]",
    angles="fp32[B, S, 32, 64]",
):
    def step(carried, q, k, v, alpha, dt, trap):
        new = dt[..., None, None] * v[..., None] * k[:, :, None]
        alpha, trap = alpha[..., None, None], trap[..., None, None]
        h = alpha * (carried[0] + dt[..., None, None] * (1 - trap) * carried[1]) + trap * new
        return (h, v[..., None] * k[:, :, None]), (h * q[:, :, None]).sum(-1)

    q, k = (rope_pairs(x, angles.cos(), angles.sin()) for x in (q + qb, k + kb))
    zero = adt.new_zeros(v.shape[0], 32, 64, 128)
    gates = (x.mT for x in (adt.exp(), dt, trap.float().sigmoid()))
    return tfe.scan(step, (zero, zero), (q, k, v, *gates))[1].to(v.dtype)


@launcher(
    MAMBA + "selective_state_update:_selective_scan_update_kernel", "selective_state_update", B=512
)
def _(
    h="fp32[B, 5120, 16]",
    x="bf16[B, 5120]",
    dt="bf16[B, 5120]",
    a="fp32[5120, 16]",
    b="bf16[B, 16]",
    c="bf16[B, 16]",
    d="fp32[5120]",
    z="bf16[B, 5120]",
    bias="fp32[5120]",
    softplus=True,
):
    dt = F.softplus(dt + bias)[..., None]
    h.copy_(h * (a * dt).exp() + dt * b[:, None] * x[..., None])
    return (((h * c[:, None]).sum(-1) + d * x) * F.silu(z)).to(x.dtype)


def _int4(f, packed, scale):
    empty = dict.fromkeys(["zero_point", "g_idx", "layout", "_launch", "_launchers"])
    shape = packed.shape[0], 4096
    state = SimpleNamespace(scale=scale, shape=shape, bits=4, group_size=128, **empty)
    return f(packed, state, torch.bfloat16)


@launcher("unsloth.kernels.int4_packed:_dequant_kernel", "int4_dequantize", N=65536, call=_int4)
def _(packed="i32[N, 512]", scale="bf16[N, 32]"):
    codes = ((packed[..., None] >> 4 * torch.arange(8)) & 15).flatten(1)
    return (codes - 8) * scale.repeat_interleave(128, 1)


def _blocks(x, s):
    return x.float() * s.repeat_interleave(128, 1)


@launcher("unsloth.kernels.fp8:_w8a8_block_fp8_small_m", "fp8_block_small_m_linear", M=16)
def _(x="bf16[M, 4096]", w="fp8e4m3[4096, 4096]", s="fp32[32, 32]"):
    scale = x.float().unflatten(1, (-1, 128)).abs().amax(-1) / 448
    scale = torch.where(scale == 0, 1, scale)
    codes = (x / scale.repeat_interleave(128, 1)).to(FP8)
    return (_blocks(codes, scale) @ _blocks(w, s.repeat_interleave(128, 0)).T).to(x.dtype)


@launcher(
    "unsloth.kernels.geglu:_approx_forward_kernel", "geglu_approx_forward_kernel", B=16, S=32768
)
def _(gate="bf16[B, S, 14336]", up="bf16[B, S, 14336]"):
    return F.gelu(gate, approximate="tanh") * up


@launcher("unsloth.kernels.fp8:_w8a8_block_fp8_matmul", "w8a8_block_fp8_matmul_triton", M=64)
def _(a="fp8e4m3[M, 4096]", b="fp8e4m3[4096, 4096]", sa="fp32[M, 32]", sb="fp32[32, 32]", n=None):
    return _blocks(a, sa) @ _blocks(b, sb.repeat_interleave(128, 0)).T


SDPA = "torchao.prototype.fp8_sdpa_inference.fp8_sdpa_quantization:"


def _per_head(*tensors):
    parts = [per_head_fp8(x) for x in tensors]
    return (*(part[0] for part in parts), *(part[1] for part in parts))


@launcher(SDPA + "kv_reduce_kernel", "kv_quantize_func", B=4, S=16384)
def _(k="bf16[B, 8, S, 128]", v="bf16[B, 8, S, 128]", chunks=8):
    return _per_head(k, v)


@launcher(SDPA + "qkv_phase1_kernel", "qkv_quantize_func", B=4, S=16384)
def _(q="bf16[B, 24, S, 128]", k="bf16[B, 24, S, 128]", v="bf16[B, 24, S, 128]", chunks=8):
    return _per_head(q, k, v)


@launcher(
    "torchao.prototype.attention.quantization.triton_hadamard_rope_qkv_quantization:hadamard_v_phase1_kernel",
    "triton_fp8_hadamard_rope_sdpa_quantize",
    B=4,
    S=16384,
    call=lambda f, *a: f(*a, 8, v_only=True)[2::3],
)
def _(
    q="bf16[B, S, 8, 64]",
    k="bf16[B, S, 8, 64]",
    v="bf16[B, S, 8, 64]",
    cos="fp32[S, 64]",
    sin="fp32[S, 64]",
):
    i = torch.arange(64)
    signs = 1 - 2 * (sum(((i[:, None] & i) >> bit) & 1 for bit in range(6)) % 2)
    return per_head_fp8(v.transpose(1, 2).float() @ signs.float() / 8)


@launcher(
    "torchao.prototype.float8nocompile.kernels.fp8_dynamic_tensorwise:_to_fp8_row_major_t_and_non_t",
    "hp_to_fp8_row_major_t_and_non_t",
    M=65536,
    call=lambda f, x: tuple(each._data for each in f(x, FP8, None)),
)
def _(x="bf16[M, 4096]"):
    return per_tensor_fp8(x), per_tensor_fp8(x).T


def _swiglu_moe(f, x, gate, down, up, ids, weights):
    out, tokens = torch.empty_like(x), torch.arange(ids.numel(), device=x.device) // 2
    config = SimpleNamespace(mode=SimpleNamespace(value="fp16"))
    f(x, gate, down, up, out, *[None] * 6, tokens, ids.flatten(), tokens, weights, 2, config, None)
    return out


@launcher(
    "flag_gems.fused_moe_mxq:fused_moe_kernel_fp16_swiglu",
    "invoke_fused_moe",
    T=1024,
    requires=["0 <= ids < 8"],
    call=_swiglu_moe,
)
def _(
    x="fp16[T, 1024]",
    gate="fp16[8, 512, 1024]",
    down="fp16[8, 1024, 512]",
    up="fp16[8, 512, 1024]",
    ids="i32[T, 2]",
    weights="fp32[T, 2]",
):
    a, b = (torch.einsum("tk,tjnk->tjn", x, w[ids]) for w in (gate, up))
    return torch.einsum("tjn,tjkn,tj->tk", F.silu(a) * b, down[ids], weights.half())


@launcher("flag_gems.fused.geglu:dgeglu_kernel", "dgeglu", T=65536)
def _(grad="bf16[T, 4096]", x="bf16[T, 8192]"):
    (a, b), c = x.chunk(2, 1), math.sqrt(2 / math.pi)
    t = (c * (a + 0.044715 * a**3)).tanh()
    slope = (1 + t) / 2 + a / 2 * (1 - t * t) * c * (1 + 3 * 0.044715 * a * a)
    return torch.cat([grad * b * slope, grad * a * (1 + t) / 2], 1)


@launcher(
    "flag_gems.ops.attention:_attn_fwd",
    "scaled_dot_product_attention_forward",
    B=8,
    S=16384,
    call=lambda f, *a: f(*a, enable_gqa=True)[0],
)
def _(q="bf16[B, 32, S, 128]", k="bf16[B, 8, S, 128]", v="bf16[B, 8, S, 128]"):
    k, v = (x.repeat_interleave(4, 1) for x in (k, v))
    return (q @ k.mT / math.sqrt(128)).softmax(-1) @ v


@launcher(
    "flag_gems.fused.FLA.fused_recurrent:fused_recurrent_gated_delta_rule_fwd_kernel",
    "fused_recurrent_gated_delta_rule_fwd",
    # This kernel is taken only if stride(0) == stride(1) + stride(2): two tokens, one head.
    call=lambda f, *a: f(*(x.flatten().view(x.shape) for x in a[:5]), 0.125, a[5], False)[0],
)
def _(
    q="bf16[1, 2, 1, 128]",
    k="bf16[1, 2, 1, 128]",
    v="bf16[1, 2, 1, 128]",
    g="fp32[1, 2, 1]",
    beta="bf16[1, 2, 1]",
    first="fp32[1, 1, 128, 128]",
):
    def step(h, q, k, v, g, beta):
        h, k = h * g[..., None, None].exp(), k[..., None]
        h = h + k * ((v - (h * k).sum(2)) * beta[..., None])[:, :, None]
        return h, (h * q[..., None] * 0.125).sum(2)

    return tfe.scan(step, first, (q, k, v, g, beta))[1].to(q.dtype)


@launcher(
    "flag_gems.ops.rms_norm:rms_norm_loop_kernel",
    "rms_norm_forward",
    T=65536,
    call=lambda f, x, w: f(x, (7168,), w)[0],
)
def _(x="bf16[T, 7168]", w="bf16[7168]"):
    return (rms(x, 1e-5) * w).to(x.dtype)


@launcher(
    "flag_gems.ops.per_token_group_quant_fp8:_per_token_group_quant_fp8",
    "per_token_group_quant_fp8",
    T=65536,
)
def _(x="bf16[T, 7168]", group=128, eps=1e-10, dtype=FP8):
    groups = x.float().unflatten(1, (-1, group))
    scale = groups.abs().amax(-1).clamp(min=eps) / 448
    return to_fp8(groups / scale[..., None]).flatten(1), scale


GATED = "vllm.third_party.flash_linear_attention.ops.fused_norm_gate:layer_norm_gated_fwd_kernel"


def _gated(f, x, g, w):
    return f(x, g, w, None, out_dtype=x.dtype, is_rms_norm=True)[0]


@launcher(GATED, "layer_norm_gated_fwd", T=1048576, call=_gated)
def _(x="bf16[T, 128]", g="bf16[T, 128]", w="bf16[128]"):
    return (rms(x, 1e-5) * w * F.silu(g)).to(x.dtype)


@launcher(GATED + "1", "layer_norm_gated_fwd", T=65536, call=_gated)
def _(x="bf16[T, 5120]", g="bf16[T, 5120]", w="bf16[5120]"):
    return (rms(x, 1e-5) * w * F.silu(g)).to(x.dtype)


def _alibi(f, q, k, v, keys, values, table, slopes):
    """One request, whose context fills its pages."""
    out, one, n = torch.empty_like(q), torch.ones(1, device=q.device), q.shape[0]
    starts = torch.arange(2, dtype=torch.int32, device=q.device) * n
    lens = starts[1:] + 16 * table.shape[1]
    f(q, k, v, out, "auto", keys, values, table, starts, lens, None, n, one, one, slopes, 0, 0.125)
    return out


@launcher(
    "vllm.v1.attention.ops.prefix_prefill:_fwd_kernel_alibi",
    "context_attention_fwd",
    T=8192,
    P=65536,
    N=512,
    requires=["0 <= table < P", "0 < slopes <= 1"],
    call=_alibi,
)
def _(
    q="bf16[T, 32, 128]",
    k="bf16[T, 32, 128]",
    v="bf16[T, 32, 128]",
    keys="bf16[P, 32, 16, 16, 8]",
    values="bf16[P, 32, 128, 16]",
    table="i32[1, N]",
    slopes="fp32[32]",
):
    k = torch.cat([keys[table[0]].permute(0, 3, 1, 2, 4).flatten(3).flatten(0, 1), k])
    v = torch.cat([values[table[0]].permute(0, 3, 1, 2).flatten(0, 1), v])
    ahead = torch.arange(k.shape[0]) - torch.arange(q.shape[0])[:, None] - 16 * table.shape[1]
    scores = torch.einsum("thd,shd->hts", q, k) * 0.125 + slopes[:, None, None] * ahead
    p = scores.masked_fill(ahead > 0, -torch.inf).softmax(-1)
    return torch.einsum("hts,shd->thd", p.to(v.dtype), v)


MOE = "vllm.model_executor.layers.fused_moe."


@launcher(
    MOE + "experts.gpt_oss_triton_kernels_moe:_masked_topk_sum_kernel", "masked_moe_sum", T=65536
)
def _(rows="bf16[T, 4, 2880]", ids="i32[T, 4]", out="bf16[T, 2880]"):
    out.copy_(torch.where(ids[..., None] >= 0, rows, 0).sum(1))


@annotated(
    "vllm.v1.worker.gpu.spec_decode.rejection_sampler:_flatten_sampled_kernel",
    B=1024,
    S=16,
    outputs={"flat_sampled": "i64[B, S]"},
    lengths={"S": "num_sampled"},
    grid=("B",),
    layout={
        "flat_sampled_ptr": tfe.layout.ragged("cu_num_logits_ptr"),
        "sampled_ptr": tfe.layout.strided("sampled_stride", 1),
    },
)
def _(sampled="i64[B, S]", num_sampled="i32[B]"):
    return sampled


def _scatter(f, x, scales, ids):
    """Where each row goes depends on the order of programs, so follow the index that it leaves."""
    size = (ids.numel() // 128 + 33) * 128
    counts = (ids.view(-1, 1) == torch.arange(32, device=ids.device)).sum(0).int()
    rows, moved, index = x.new_empty(size, 7168), scales.new_empty(size, 56), torch.empty_like(ids)
    f(x, scales, ids, counts, None, ids.new_empty(32), rows, moved, ids.new_empty(size), index)
    return rows[index], moved[index]


@launcher(
    MOE + "deep_gemm_utils:_fwd_kernel_ep_scatter_2",
    "ep_scatter",
    T=16384,
    requires=["0 <= ids < 32"],
    call=_scatter,
)
def _(x="fp8e4m3[T, 7168]", scales="fp32[T, 56]", ids="i32[T, 8]"):
    return x[:, None].expand(-1, 8, -1), scales[:, None].expand(-1, 8, -1)


@launcher(
    "vllm.v1.worker.gpu.sample.watermark:_repeated_context_mask_kernel",
    "repeated_context_mask",
    B=1024,
    R=1024,
    L=32768,
    requires=["-1 <= requests < R", "0 <= prompt <= L", "0 <= total <= L"],
)
def _(tokens="i32[R, L]", requests="i32[B]", prompt="i32[R]", total="i32[R]", contexts="i32[B, 4]"):
    row, at = requests.clamp(min=0), torch.arange(tokens.shape[1])
    start, back = prompt[row][:, None, None], at[:, None] + torch.arange(4) - 4
    inside = at < (total - prompt)[row][:, None]
    known = inside[..., None] & (back >= 0)
    seen = torch.where(known, tokens[row[:, None, None], torch.where(known, start + back, 0)], -1)
    return (inside & (seen == contexts[:, None]).all(-1)).any(1) & (requests >= 0)


@launcher(
    "vllm.models.nemotron_shortcut.nvidia.moe.kernels:_expert_mm",
    "routed_experts",
    T=256,
    requires=["0 <= ids < 64"],
)
def _(
    x="bf16[T, 1024]",
    up="bf16[64, 2048, 1024]",
    down="bf16[64, 1024, 2048]",
    ids="i32[T, 4]",
    weights="fp32[T, 4]",
    begin=0,
    clamp=None,
):
    hidden = torch.einsum("tk,tjnk->tjn", x, up[ids]).relu().square() * weights[..., None]
    return torch.einsum("tjn,tjkn->tk", hidden, down[ids].float())


@launcher(MOE + "utils:_masked_amax_scale_kernel", "masked_amax_scale", T=65536)
def _(x="bf16[T, 7168]", dtype=FP8, *, row_valid="bool[T]"):
    return (torch.where(row_valid[:, None], x.float().abs(), 0).amax() / 448).clamp(min=1e-10)[None]


@launcher(
    "vllm.v1.attention.ops.flydsl_ultraquant_decode:_fused_q_rot_haircut",
    "_run_fused_q_rot",
    B=1024,
    call=lambda f, q, *a: f(q, *a, *q.shape, True),
)
def _(q="bf16[B, 32, 128]", rotation="fp32[128, 128]", out="bf16[B, 32, 128]"):
    out.copy_((q.float() @ rotation).to(FP8))


@launcher("vllm.models.inkling.nvidia.ops.norm:_add_rmsnorm_fwd_kernel", "add_rmsnorm", T=65536)
def _(residual="bf16[T, 6144]", delta="bf16[T, 6144]", w="bf16[6144]", eps=1e-6):
    return (rms(residual + delta, eps) * w).to(w.dtype), residual + delta


@launcher(
    SGLANG + "speculative.topk1:_draft_topk1_partial_argmax_kernel",
    "draft_topk1_postprocess",
    B=1024,
    requires=["0 <= positions < 2**20"],
)
def _(logits="fp32[B, 151936]", positions="i64[B]"):
    positions += 1
    return torch.ones(logits.shape[0], 1), logits.argmax(1, keepdim=True)


@annotated(
    "sglang.srt.multimodal.muse_image_processing_gpu:_vertical_normalize",
    H=4096,
    W=2048,
    OH=2048,
    outputs={"Y": "fp32[3, OH, W]"},
    grid=("cdiv(3 * OH * W, 256)",),
    requires=["0 <= Starts < H", "-(2**20) <= Weights <= 2**20"],
    bind={"K": 7, "BLOCK": 256},
)
def _(H, X="u8[H, W, 3]", Starts="i32[OH]", Weights="i32[OH, 7]", Lut="fp32[3, 256]"):
    rows = Starts[:, None] + torch.arange(7)
    weights = torch.where(rows < H, Weights, 0)[..., None, None]
    total = (X[rows.clamp(max=H - 1)].int() * weights).sum(1) + 2**21
    return Lut[torch.arange(3), (total >> 22).clamp(0, 255)].permute(2, 0, 1)


@launcher(
    SGLANG + "attention.vidu_s3_rope:rotate",
    "apply_rotary",
    T=65536,
    call=lambda f, x, cos, sin: f(x, (cos, sin, (32, 48, 48))),
)
def _(x="bf16[T, 24, 128]", cos="fp32[T, 64]", sin="fp32[T, 64]"):
    cos, sin = (y[:, None].split([16, 24, 24], -1) for y in (cos, sin))
    return torch.cat(list(map(rope_halves, x.split([32, 48, 48], -1), cos, sin)), -1).to(x.dtype)


def _dispatch(f, ids):
    """Which of its expert's rows a token gets depends on the order of programs."""
    counts, places = f(ids, 32, 131072)
    return counts, places // 131072


@launcher(
    SGLANG + "moe.ep_moe_kernels:fused_moe_dispatch_index_triton_kernel",
    "fused_moe_dispatch_index",
    T=16384,
    requires=["-1 <= ids < 256"],
    call=_dispatch,
)
def _(ids="i32[T, 8]"):
    ids = ids.flatten()
    return (ids[:, None] == torch.arange(32)).sum(0).int(), torch.where(ids < 32, ids, -1)


@annotated(
    SGLANG + "gemm.router_gemm_fp32:_router_partial",
    M=1024,
    outputs={"P": "fp32[8, M, 256]"},
    grid=(4, 8, "cdiv(M, 16)"),
    bind={"N": 256, "K": 4096, "BLOCK_M": 16, "BLOCK_N": 64, "BLOCK_K": 64, "SPLIT_K": 8},
)
def _(X="bf16[M, 4096]", W="fp32[4096, 256]"):
    return X.float().unflatten(1, (8, 512)).transpose(0, 1) @ W.unflatten(0, (8, 512))


def _window(f, lens, requests):
    got = f(seq_lens_casual=lens, req_pool_indices_repeated=requests, block_size=4, swa_window=128)
    return got.context_lens, got.req_pool_indices_per_request, got.offsets, got.invalid


@launcher(
    SGLANG + "speculative.dspark.dspark_attn_metadata:_window_gather_kernel",
    "compute_dspark_window_gather_triton",
    B=1024,
    requires=["1 <= lens <= 2**20"],
    call=_window,
)
def _(lens="i32[4 * B]", requests="i64[4 * B]"):
    at = lens[::4, None] - 129 + torch.arange(128)
    return (lens[::4] - 1).clamp(max=128), requests[::4], at.clamp(min=0), at < 0


@launcher(
    SGLANG + "moe.inkling_moe:_compute_src2dst_kernel",
    "get_src2dst",
    N=2**20,
    requires=["0 <= order < N"],
    assume=["distinct(order)"],
    call=lambda f, order: f(order)[order],
)
def _(order="i64[N]"):
    return torch.arange(order.shape[0], dtype=torch.int32)


def _convolve(f, x, w, cache, slots):
    """Decoding: one token of each sequence."""
    rows = torch.arange(x.shape[0] + 1, device=x.device)
    return f(x, w, cache, slots >= 0, slots, rows, rows[:-1], "silu", is_decode=True)


@launcher(
    SGLANG + "mamba.inkling_sconv_triton:_causal_conv1d_fwd_with_prefix_kernel",
    "causal_conv1d",
    B=1024,
    P=1024,
    requires=["0 <= slots < P"],
    call=_convolve,
)
def _(x="bf16[B, 4096]", w="bf16[4096, 4]", cache="bf16[P, 3, 4096]", slots="i32[B]"):
    return F.silu((torch.cat([cache[slots], x[:, None]], 1) * w.T).sum(1)) + x


@launcher(
    SGLANG + "attention.triton_gdn_fused_proj:fused_qkvzba_split_reshape_cat_contiguous_kernel",
    "fused_qkvzba_split_reshape_cat_contiguous",
    T=65536,
)
def _(qkvz="bf16[T, 12288]", ba="bf16[T, 64]", heads=16, v_heads=32, width=128, v_width=128):
    return qkvz[:, :8192], qkvz[:, 8192:].unflatten(1, (32, 128)), ba[:, :32], ba[:, 32:]


@launcher(SGLANG + "moe.moe_fused_gate:_router_triton_kernel", "moe_fused_gate", T=65536)
def _(scores="fp32[T, 64]", bias=None, k=6, scoring=SOFTMAX):
    top, ids = scores.topk(k)
    return top.softmax(-1), ids.int()


@launcher(
    SGLANG + "attention.minimax_sparse.decode.indexer_cp:_score_shard_packed",
    "score_local_blocks",
    B=16,
    requires=["0 <= table < 2**20", "0 <= requests < 256", "2048 < lens <= 32768"],
    call=lambda f, q, k, table, requests, lens: f(
        q, k, table, requests.repeat_interleave(4), lens, 32768, 1, 0, 0, 0.125, 1.0, 4
    ),
)
def _(
    q="bf16[4, 4 * B, 128]",
    k="bf16[1048576, 1, 128]",
    table="i32[256, 32768]",
    requests="i32[B]",
    lens="i32[4 * B]",
):
    at = torch.arange(32768).view(64, 4, 128)[:, 1]
    keys = k[:, 0][table[requests.repeat_interleave(4)[:, None, None], at]]
    scores = torch.einsum("hbd,bnjd->hbnj", q.float(), keys.float()) * 0.125 / math.log(2)
    return scores.masked_fill(at >= lens[:, None, None], -torch.inf).amax(-1)
