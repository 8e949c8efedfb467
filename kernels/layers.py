"""Each kind of decoder layer, from the launchers. The caches and the states change in place."""

from . import conv, decode, delta, norm, pointwise, prefill, rope
from .functions import attention, states
from .matmul import matmul

HEAD = 256
"""The size of an attention head."""
DELTA_HEAD = 128


def _with_mlp(x, mixed, post_attn_norm, gate_proj, up_proj, down_proj):
    x = pointwise.residual_add(x, mixed)
    h = norm.rmsnorm(x, post_attn_norm)
    h = pointwise.silu_mul(matmul(h, gate_proj), matmul(h, up_proj))
    return pointwise.residual_add(x, matmul(h, down_proj))


def _attention(attend, x, cos, sin, input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj):
    T, h = x.shape[0], norm.rmsnorm(x, input_norm)
    q, gate = pointwise.split_gate(matmul(h, q_proj), q_proj.shape[0] // (2 * HEAD))
    k, v = matmul(h, k_proj).view(T, -1, HEAD), matmul(h, v_proj).view(T, -1, HEAD)
    q, k = rope.rope_(norm.head_norm(q, q_norm), norm.head_norm(k, k_norm), cos, sin)
    return matmul(pointwise.attn_gate(attend(q, k, v), gate).view(T, -1), o_proj)


def attention_prefill(
    x, cos, sin, k_cache, v_cache, cu_seqlens, max_length, block_table, *,
    input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj,
    post_attn_norm, gate_proj, up_proj, down_proj,
):  # fmt: skip
    """Whole packed prompts, whose keys and values go into the cache."""

    def attend(q, k, v):
        attention.kv_fill(k, v, k_cache, v_cache, cu_seqlens, max_length, block_table)
        return prefill.prefill_attention(q, k, v, cu_seqlens, max_length)

    weights = input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj
    mixed = _attention(attend, x, cos, sin, *weights)
    return _with_mlp(x, mixed, post_attn_norm, gate_proj, up_proj, down_proj)


def attention_decode(
    x, cos, sin, k_cache, v_cache, block_table, seq_lens, *,
    input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj,
    post_attn_norm, gate_proj, up_proj, down_proj,
):  # fmt: skip
    """One new token for each sequence, which `seq_lens` already counts."""

    def attend(q, k, v):
        attention.kv_write(k, v, k_cache, v_cache, block_table, seq_lens)
        launch = decode.decode_attention if x.shape[0] >= 32 else decode.split_decode_attention
        return launch(q, k_cache, v_cache, block_table, seq_lens)

    weights = input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj
    mixed = _attention(attend, x, cos, sin, *weights)
    return _with_mlp(x, mixed, post_attn_norm, gate_proj, up_proj, down_proj)


def _deltanet(convolve, rule, x, input_norm, qkv, z, a, b, A_log, dt_bias, out_norm, out_proj):
    T, h = x.shape[0], norm.rmsnorm(x, input_norm)
    heads = convolve(matmul(h, qkv)).view(T, -1, DELTA_HEAD)
    v_heads = A_log.shape[0]
    k_heads = (heads.shape[1] - v_heads) // 2
    q, k, v = heads.split([k_heads, k_heads, v_heads], 1)
    g, beta = delta.gates(matmul(h, a), matmul(h, b), A_log, dt_bias)
    o = rule(norm.l2norm(q), norm.l2norm(k), v, g, beta)
    o = norm.gated_norm(o, matmul(h, z).view(T, v_heads, DELTA_HEAD), out_norm)
    return matmul(o.view(T, -1), out_proj)


def deltanet_prefill(
    x, conv_pool, state_pool, slots, cu_seqlens, max_length, *,
    input_norm, in_proj_qkv, in_proj_z, in_proj_a, in_proj_b, conv_weight, A_log, dt_bias,
    out_norm, out_proj, post_attn_norm, gate_proj, up_proj, down_proj,
):  # fmt: skip
    """Whole packed prompts. The rule goes on from `state_pool`, which is zeros for a new prompt."""

    def convolve(qkv):
        states.conv_tail(qkv, conv_pool, slots, cu_seqlens)
        return conv.conv(qkv, conv_weight, cu_seqlens, max_length)

    def rule(q, k, v, g, beta):
        return states.delta_prefill(q, k, v, g, beta, state_pool, slots, cu_seqlens)[0]

    weights = in_proj_qkv, in_proj_z, in_proj_a, in_proj_b, A_log, dt_bias, out_norm, out_proj
    mixed = _deltanet(convolve, rule, x, input_norm, *weights)
    return _with_mlp(x, mixed, post_attn_norm, gate_proj, up_proj, down_proj)


def deltanet_decode(
    x, conv_pool, state_pool, slots, *,
    input_norm, in_proj_qkv, in_proj_z, in_proj_a, in_proj_b, conv_weight, A_log, dt_bias,
    out_norm, out_proj, post_attn_norm, gate_proj, up_proj, down_proj,
):  # fmt: skip
    """One new token for each sequence."""

    def convolve(qkv):
        return states.conv_step(qkv, conv_weight, conv_pool, slots)[0]

    def rule(q, k, v, g, beta):
        return states.delta_step(q, k, v, g, beta, state_pool, slots)[0]

    weights = in_proj_qkv, in_proj_z, in_proj_a, in_proj_b, A_log, dt_bias, out_norm, out_proj
    mixed = _deltanet(convolve, rule, x, input_norm, *weights)
    return _with_mlp(x, mixed, post_attn_norm, gate_proj, up_proj, down_proj)
