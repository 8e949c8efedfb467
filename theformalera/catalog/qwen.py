"""The text model of Qwen3.8-27B. Its architecture is `qwen3_5` in the `transformers` package."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from theformalera.catalog.lazily import F, Tensor, torch
from theformalera.nodes.scan import scan
from theformalera.spec import Spec

spec = Spec("Qwen/Qwen3.8-27B@1.0")

LAYERS = 64
POSITIONS = 262144
_FREE = {"T": (1, POSITIONS), "B": (1, 1024), "S": (1, POSITIONS), "Q": (1, POSITIONS)}
_FIXED: dict[str, dict[str, int]] = {
    "embed": {"V": 248320},
    "lm_head": {"V": 248320},
    "mlp": {"I": 17408},
    "attn": {"heads": 24, "kv_heads": 4, "G": 6, "D": 256, "R": 64},
    "gdn": {"k_heads": 16, "v_heads": 48, "G": 3, "DK": 128, "DV": 128, "C": 10240, "taps": 4},
}
_OUTSIDE_LAYERS = ("embed", "final_norm", "lm_head")
_LENGTHS = {"S": "seq_lens", "Q": "q_lens"}
_EPS = {"eps": 1e-6}
_ATTENTION_SCALE = {"scale": 1 / 16}
_DELTA_SCALE = {"scale": 128**-0.5}

PROJECTIONS = {
    "attn.q_proj": (12288, 5120),
    "attn.k_proj": (1024, 5120),
    "attn.v_proj": (1024, 5120),
    "attn.o_proj": (5120, 6144),
    "gdn.in_proj_qkv": (10240, 5120),
    "gdn.in_proj_z": (6144, 5120),
    "gdn.in_proj_a": (48, 5120),
    "gdn.in_proj_b": (48, 5120),
    "gdn.out_proj": (5120, 6144),
    "mlp.gate_proj": (17408, 5120),
    "mlp.up_proj": (17408, 5120),
    "mlp.down_proj": (5120, 17408),
    "lm_head": (248320, 5120),
}
"""Each projection's `N` and `K`."""


def layers_of(name: str) -> list[int] | None:
    """The layers that have a node, or None if it lies outside them."""
    if name in _OUTSIDE_LAYERS:
        return None
    part = name.split(".")[1]
    return [i for i in range(LAYERS) if part != ("gdn" if i % 4 == 3 else "attn")]


def _node(
    name: str,
    inputs: dict[str, str],
    outputs: dict[str, str],
    constants: dict[str, float] | None = None,
    requires: tuple[str, ...] = (),
    **fixed: int,
) -> Callable[[Any], Any]:
    """Declare a node. A type that starts with its bracket is bf16."""
    inputs, outputs = (
        {key: f"bf16{text}" if text[0] == "[" else text for key, text in types.items()}
        for types in (inputs, outputs)
    )
    used = set(re.findall(r"\w+", " ".join([*inputs.values(), *outputs.values()])))
    free = {dim: span for dim, span in _FREE.items() if dim in used}
    return spec.node(
        name if name in _OUTSIDE_LAYERS else f"layers[*].{name}",
        inputs=inputs,
        outputs=outputs,
        dims={**free, "H": 5120, **_FIXED.get(name.partition(".")[0], {}), **fixed},
        constants=constants,
        requires=list(requires),
        lengths={dim: table for dim, table in _LENGTHS.items() if table in inputs},
    )


def _norm(x: Tensor, eps: float) -> Tensor:
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps)


@_node("embed", {"ids": "i32[T]", "w": "[V, H]"}, {"y": "[T, H]"}, requires=("0 <= ids < V",))
def embed(ids: Tensor, w: Tensor) -> Tensor:
    """Each token's row of the table."""
    return w[ids]


def rms_norm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    """RMS norm over the last dim, scaled by 1 + w."""
    return _norm(x, eps) * (1 + w)


def residual(x: Tensor, h: Tensor) -> Tensor:
    """Add a block's output to the residual stream."""
    return x + h


def projection(x: Tensor, w: Tensor) -> Tensor:
    """A linear layer with no bias."""
    return x @ w.T


for _name in ("input_norm", "post_attn_norm", "final_norm"):
    _node(_name, {"x": "[T, H]", "w": "[H]"}, {"y": "[T, H]"}, _EPS)(rms_norm)
for _name, _rows in (("attn.q_norm", "[T, heads, D]"), ("attn.k_norm", "[T, kv_heads, D]")):
    _node(_name, {"x": _rows, "w": "[D]"}, {"y": _rows}, _EPS)(rms_norm)
for _name in ("attn_residual", "mlp_residual"):
    _node(_name, {"x": "[T, H]", "h": "[T, H]"}, {"y": "[T, H]"})(residual)
for _name, (_n, _k) in PROJECTIONS.items():
    _node(_name, {"x": "[T, K]", "w": "[N, K]"}, {"y": "[T, N]"}, N=_n, K=_k)(projection)


@_node("mlp.act", {"gate": "[T, I]", "up": "[T, I]"}, {"y": "[T, I]"})
def act(gate: Tensor, up: Tensor) -> Tensor:
    """SwiGLU."""
    return F.silu(gate) * up


_Q, _K, _ANGLES = "[T, heads, D]", "[T, kv_heads, D]", "fp32[T, R // 2]"
_CACHE = {"k": "[B, S, kv_heads, D]", "v": "[B, S, kv_heads, D]"}
_SEQ_LENS = {"seq_lens": "i32[B]"}


@_node("attn.split_gate", {"qg": "[T, heads * 2 * D]"}, {"q": _Q, "gate": _Q})
def split_gate(qg: Tensor, T: int, heads: int, D: int) -> tuple[Tensor, Tensor]:
    """Each head holds D entries of q, then D of its gate."""
    parts = qg.reshape(T, heads, 2, D)
    return parts[:, :, 0], parts[:, :, 1]


@_node(
    "attn.rope_table",
    {"pos": "i32[3, T]", "inv_freq": "fp32[R // 2]"},
    {"cos": _ANGLES, "sin": _ANGLES},
    requires=(f"0 <= pos < {POSITIONS}",),
)
def rope_table(pos: Tensor, inv_freq: Tensor, R: int) -> tuple[Tensor, Tensor]:
    """Frequency i turns by the token's position along axis i % 3: time, height or width."""
    angle = pos[torch.arange(R // 2) % 3].T * inv_freq
    return angle.cos(), angle.sin()


@_node("attn.rope", {"q": _Q, "k": _K, "cos": _ANGLES, "sin": _ANGLES}, {"q_out": _Q, "k_out": _K})
def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor, R: int) -> tuple[Tensor, Tensor]:
    """Rotate the pairs (i, i + R / 2) of each head. Entries from R on are unchanged."""
    cos, sin = cos[:, None], sin[:, None]

    def rotate(x: Tensor) -> Tensor:
        low, high, rest = x[..., : R // 2], x[..., R // 2 : R], x[..., R:]
        return torch.cat([low * cos - high * sin, high * cos + low * sin, rest], -1)

    return rotate(q), rotate(k)


@_node(
    "attn.kv_write",
    {"k_new": "[B, kv_heads, D]", "v_new": "[B, kv_heads, D]", **_CACHE, **_SEQ_LENS},
    {"k_out": _CACHE["k"], "v_out": _CACHE["v"]},
)
def kv_write(
    k_new: Tensor, v_new: Tensor, k: Tensor, v: Tensor, seq_lens: Tensor, S: int
) -> tuple[Tensor, Tensor]:
    """Put the new key and value at each sequence's last position."""
    last = (torch.arange(S) == seq_lens[:, None] - 1)[:, :, None, None]
    return torch.where(last, k_new[:, None], k), torch.where(last, v_new[:, None], v)


def _attend(q: Tensor, k: Tensor, v: Tensor, hidden: Tensor, G: int, scale: float) -> Tensor:
    """`hidden` broadcasts to [B, heads, queries, keys]."""
    k, v = k.repeat_interleave(G, dim=2), v.repeat_interleave(G, dim=2)
    scores = torch.einsum("bqhd,bshd->bhqs", q, k) * scale
    return torch.einsum("bhqs,bshd->bqhd", scores.masked_fill(hidden, -torch.inf).softmax(-1), v)


@_node(
    "attn.core",
    {"q": "[B, heads, D]", **_CACHE, **_SEQ_LENS},
    {"o": "[B, heads, D]"},
    _ATTENTION_SCALE,
)
def core(q: Tensor, k: Tensor, v: Tensor, seq_lens: Tensor, S: int, G: int, scale: float) -> Tensor:
    """Decode attention: one query for each sequence. Head h reads KV head h // G."""
    hidden = torch.arange(S) >= seq_lens[:, None, None, None]
    return _attend(q[:, None], k, v, hidden, G, scale)[:, 0]


@_node(
    "attn.prefill",
    {"q": "[B, S, heads, D]", **_CACHE, **_SEQ_LENS},
    {"o": "[B, S, heads, D]"},
    _ATTENTION_SCALE,
)
def prefill(q: Tensor, k: Tensor, v: Tensor, S: int, G: int, scale: float) -> Tensor:
    """Causal attention: query s sees the keys up to and including s."""
    return _attend(q, k, v, torch.arange(S) > torch.arange(S)[:, None], G, scale)


@_node(
    "attn.extend",
    {"q": "[B, Q, heads, D]", **_CACHE, "q_lens": "i32[B]", **_SEQ_LENS},
    {"o": "[B, Q, heads, D]"},
    _ATTENTION_SCALE,
    requires=("q_lens <= seq_lens",),
)
def extend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    q_lens: Tensor,
    seq_lens: Tensor,
    Q: int,
    S: int,
    G: int,
    scale: float,
) -> Tensor:
    """Chunked prefill: causal attention for each sequence's last q_lens positions."""
    position = (seq_lens - q_lens)[:, None] + torch.arange(Q)
    return _attend(q, k, v, torch.arange(S) > position[:, None, :, None], G, scale)


@_node("attn.gate", {"x": _Q, "gate": _Q}, {"y": _Q})
def output_gate(x: Tensor, gate: Tensor) -> Tensor:
    """Gate the attention output."""
    return x * torch.sigmoid(gate)


@_node("gdn.conv", {"x": "[B, S, C]", "w": "[C, taps]", **_SEQ_LENS}, {"y": "[B, S, C]"})
def conv(x: Tensor, w: Tensor, S: int, taps: int) -> Tensor:
    """A causal depthwise convolution, with zeros before the start, then SiLU."""
    padded = F.pad(x, (0, 0, taps - 1, 0))
    return F.silu(sum(w[:, j] * padded[:, j : j + S] for j in range(taps)))


@_node(
    "gdn.conv_step",
    {"x": "[B, C]", "state": "[B, C, taps - 1]", "w": "[C, taps]"},
    {"y": "[B, C]", "state_out": "[B, C, taps - 1]"},
)
def conv_step(x: Tensor, state: Tensor, w: Tensor, taps: int) -> tuple[Tensor, Tensor]:
    """One position of the convolution. The state holds the earlier inputs, oldest first."""
    window = torch.cat([state, x[:, :, None]], -1)
    return F.silu(sum(w[:, j] * window[:, :, j] for j in range(taps))), window[:, :, 1:]


@_node(
    "gdn.gates",
    {
        "a": "[T, v_heads]",
        "b": "[T, v_heads]",
        "A_log": "fp32[v_heads]",
        "dt_bias": "fp32[v_heads]",
    },
    {"g": "fp32[T, v_heads]", "beta": "fp32[T, v_heads]"},
)
def gates(a: Tensor, b: Tensor, A_log: Tensor, dt_bias: Tensor) -> tuple[Tensor, Tensor]:
    """The log of the decay, and the strength of the update."""
    return -A_log.exp() * F.softplus(a + dt_bias), torch.sigmoid(b)


@_node("gdn.l2norm", {"x": "[T, k_heads, DK]"}, {"y": "[T, k_heads, DK]"}, _EPS)
def l2norm(x: Tensor, eps: float) -> Tensor:
    """Scale each head of q or k to unit length."""
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) + eps)


def _delta_types(rows: str) -> tuple[dict[str, str], dict[str, str]]:
    keys, values, gate = (
        f"[{rows}, k_heads, DK]",
        f"[{rows}, v_heads, DV]",
        f"fp32[{rows}, v_heads]",
    )
    state = "fp32[B, v_heads, DK, DV]"
    inputs = {"q": keys, "k": keys, "v": values, "g": gate, "beta": gate, "state": state}
    return inputs, {"o": values, "state_out": state}


@_node("gdn.core", *_delta_types("B"), _DELTA_SCALE)
def delta_step(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor, G: int, scale: float
) -> tuple[Tensor, Tensor]:
    """One step of the gated delta rule. Head h reads q and k of head h // G."""
    q, k = q.repeat_interleave(G, dim=1), k.repeat_interleave(G, dim=1)
    state = g.exp()[:, :, None, None] * state
    delta = beta[:, :, None] * (v - torch.einsum("bhkv,bhk->bhv", state, k))
    state = state + k[:, :, :, None] * delta[:, :, None, :]
    return scale * torch.einsum("bhkv,bhk->bhv", state, q), state


@_node("gdn.prefill", _delta_types("B, S")[0] | _SEQ_LENS, _delta_types("B, S")[1], _DELTA_SCALE)
def delta_prefill(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    state: Tensor,
    seq_lens: Tensor,
    G: int,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """The gated delta rule, at each position of each sequence."""

    def step(state: Tensor, *at: Tensor) -> tuple[Tensor, Tensor]:
        q, k, v, g, beta = at
        o, state = delta_step(q, k, v, g, beta, state, G, scale)
        return state, o

    state, o = scan(step, state, (q, k, v, g, beta), dim=1, lengths=seq_lens)
    return o, state


@_node(
    "gdn.out_norm",
    {"x": "[T, v_heads, DV]", "z": "[T, v_heads, DV]", "w": "[DV]"},
    {"y": "[T, v_heads, DV]"},
    _EPS,
)
def out_norm(x: Tensor, z: Tensor, w: Tensor, eps: float) -> Tensor:
    """RMS norm scaled by plain w, gated by SiLU of z."""
    return _norm(x, eps) * w * F.silu(z)
