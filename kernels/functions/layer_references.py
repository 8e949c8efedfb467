"""The decoder layers, from the model's nodes alone. Sequences are `[B, S, ...]`, padded to S."""

import torch
import torch.nn.functional as F

import theformalera as tfe

from ..common import LAYER


def node(name):
    return tfe.node(LAYER + name)


def _with_mlp(x, mixed, w):
    x = node("attn_residual")(x, mixed)
    h = node("post_attn_norm")(x, w["post_attn_norm"])
    gate, up = node("mlp.gate_proj")(h, w["gate_proj"]), node("mlp.up_proj")(h, w["up_proj"])
    return node("mlp_residual")(x, node("mlp.down_proj")(node("mlp.act")(gate, up), w["down_proj"]))


def _attention_layer(attend, x, cos, sin, w):
    h = node("input_norm")(x, w["input_norm"])
    q, gate = node("attn.split_gate")(node("attn.q_proj")(h, w["q_proj"]))
    k = node("attn.k_proj")(h, w["k_proj"]).unflatten(1, (-1, q.shape[2]))
    v = node("attn.v_proj")(h, w["v_proj"]).unflatten(1, (-1, q.shape[2]))
    q, k = node("attn.q_norm")(q, w["q_norm"]), node("attn.k_norm")(k, w["k_norm"])
    q, k = node("attn.rope")(q, k, cos, sin)
    o = node("attn.gate")(attend(q.to(x.dtype), k.to(x.dtype), v), gate)
    return _with_mlp(x, node("attn.o_proj")(o.flatten(1), w["o_proj"]), w)


def attention_prefill(x, cos, sin, k_cache, v_cache, max_length, seq_lens, **weights):
    def attend(*tokens):
        q, k, v = (t.unflatten(0, x.shape[:2]) for t in tokens)
        k_cache.copy_(k)
        v_cache.copy_(v)
        return node("attn.prefill")(q, k, v, seq_lens).flatten(0, 1)

    tokens = (t.flatten(0, 1) for t in (x, cos, sin))
    return _attention_layer(attend, *tokens, weights).unflatten(0, x.shape[:2])


def attention_decode(x, cos, sin, k_cache, v_cache, seq_lens, **weights):
    def attend(q, k, v):
        k, v = node("attn.kv_write")(k, v, k_cache, v_cache, seq_lens)
        k_cache.copy_(k)
        v_cache.copy_(v)
        return node("attn.core")(q, k, v, seq_lens)

    return _attention_layer(attend, x, cos, sin, weights)


def _deltanet_layer(convolve, rule, x, w):
    h = node("input_norm")(x, w["input_norm"])
    qkv, z, a, b = (
        node(f"gdn.in_proj_{part}")(h, w[f"in_proj_{part}"]) for part in ("qkv", "z", "a", "b")
    )
    z = z.unflatten(1, (a.shape[1], -1))
    heads = convolve(qkv).unflatten(1, (-1, z.shape[2]))
    k_heads = (heads.shape[1] - z.shape[1]) // 2
    q, k, v = heads.split([k_heads, k_heads, z.shape[1]], 1)
    g, beta = node("gdn.gates")(a, b, w["A_log"], w["dt_bias"])
    # The rule runs in the type of its state, as the gates do.
    inputs = node("gdn.l2norm")(q), node("gdn.l2norm")(k), v, g, beta
    o = rule(*(t.to(g.dtype) for t in inputs)).to(x.dtype)
    o = node("gdn.out_norm")(o, z, w["out_norm"])
    return _with_mlp(x, node("gdn.out_proj")(o.flatten(1), w["out_proj"]), w)


def deltanet_prefill(x, conv_state, state, max_length, seq_lens, **weights):
    def convolve(tokens):
        qkv, kept = tokens.unflatten(0, x.shape[:2]), conv_state.shape[2]
        last = seq_lens[:, None] + torch.arange(kept, device=x.device)
        rows = torch.arange(x.shape[0], device=x.device)[:, None]
        conv_state.copy_(F.pad(qkv, (0, 0, kept, 0))[rows, last].transpose(1, 2))
        return node("gdn.conv")(qkv, weights["conv_weight"], seq_lens).flatten(0, 1)

    def rule(*tokens):
        o, after = node("gdn.prefill")(
            *(t.unflatten(0, x.shape[:2]) for t in tokens), state, seq_lens
        )
        state.copy_(after)
        return o.flatten(0, 1)

    return _deltanet_layer(convolve, rule, x.flatten(0, 1), weights).unflatten(0, x.shape[:2])


def deltanet_decode(x, conv_state, state, **weights):
    def convolve(qkv):
        y, after = node("gdn.conv_step")(qkv, conv_state, weights["conv_weight"])
        conv_state.copy_(after)
        return y

    def rule(*inputs):
        o, after = node("gdn.core")(*inputs, state)
        state.copy_(after)
        return o

    return _deltanet_layer(convolve, rule, x, weights)
