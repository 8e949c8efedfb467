"""Attention with grouped KV heads, and its rotary positions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from theformalera.catalog.lazily import Tensor, torch
from theformalera.catalog.models.builder import SEQ_LENS, Block, Builder

ANGLES = {"cos": "fp32[T, R // 2]", "sin": "fp32[T, R // 2]"}
_Q, _K = "[T, heads, D]", "[T, kv_heads, D]"
_CACHE = {"k": "[B, S, kv_heads, D]", "v": "[B, S, kv_heads, D]"}


def split_gate(qg: Tensor, T: int, heads: int, D: int) -> tuple[Tensor, Tensor]:
    """Each head holds D entries of q, then D of its gate."""
    parts = qg.reshape(T, heads, 2, D)
    return parts[:, :, 0], parts[:, :, 1]


def rope_table(pos: Tensor, inv_freq: Tensor, amplitude: float) -> tuple[Tensor, Tensor]:
    """Frequency i turns by the token's position."""
    angle = pos[:, None] * inv_freq
    return amplitude * angle.cos(), amplitude * angle.sin()


def three_axis_table(pos: Tensor, inv_freq: Tensor, R: int) -> tuple[Tensor, Tensor]:
    """Frequency i turns by the token's position along axis i % 3: time, height or width."""
    angle = pos[torch.arange(R // 2) % 3].T * inv_freq
    return angle.cos(), angle.sin()


def sectioned_table(
    pos: Tensor, inv_freq: Tensor, R: int, height: int, width: int, amplitude: float
) -> tuple[Tensor, Tensor]:
    """Frequencies take turns among time, height and width, until the last two have their shares."""
    i = torch.arange(R // 2)
    axis = torch.where(i // 3 < torch.where(i % 3 == 1, height, width), i % 3, 0)
    angle = pos[axis].T * inv_freq
    return amplitude * angle.cos(), amplitude * angle.sin()


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor, R: int) -> tuple[Tensor, Tensor]:
    """Rotate the pairs (i, i + R / 2) of each head. Entries from R on are unchanged."""
    cos, sin = cos[:, None], sin[:, None]

    def rotate(x: Tensor) -> Tensor:
        low, high, rest = x[..., : R // 2], x[..., R // 2 : R], x[..., R:]
        return torch.cat([low * cos - high * sin, high * cos + low * sin, rest], -1)

    return rotate(q), rotate(k)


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


def core(q: Tensor, k: Tensor, v: Tensor, seq_lens: Tensor, S: int, G: int, scale: float) -> Tensor:
    """Decode attention: one query for each sequence. Head h reads KV head h // G."""
    hidden = torch.arange(S) >= seq_lens[:, None, None, None]
    return _attend(q[:, None], k, v, hidden, G, scale)[:, 0]


def prefill(q: Tensor, k: Tensor, v: Tensor, S: int, G: int, scale: float) -> Tensor:
    """Causal attention: query s sees the keys up to and including s."""
    return _attend(q, k, v, torch.arange(S) > torch.arange(S)[:, None], G, scale)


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


def output_gate(x: Tensor, gate: Tensor) -> Tensor:
    """Gate the attention output."""
    return x * torch.sigmoid(gate)


def add_table(attn: Block, sections: Sequence[int] | None = None) -> str:
    """With `sections`, a token has a position in time, height and width."""
    rotary, half = attn.model.rotary, attn.dims["R"] // 2
    function: Callable[..., Tensor] = rope_table
    constants = {"amplitude": rotary.amplitude}
    if sections is not None:
        function, constants = (
            sectioned_table,
            {"height": sections[1], "width": sections[2]} | constants,
        )
        if rotary.amplitude == 1 and all(i // 3 < sections[i % 3] for i in range(half) if i % 3):
            function, constants = three_axis_table, {}
    inputs = {"pos": "i32[T]" if sections is None else "i32[3, T]", "inv_freq": "fp32[R // 2]"}
    bound = f"0 <= pos < {rotary.positions}"
    return attn.node("rope_table", function, inputs, ANGLES, [], constants, [bound])


def _heads(model: Builder, kv_default: bool) -> tuple[int, int]:
    """A rank's query and KV heads. With more ranks than KV heads, several hold a copy of each."""
    config, key = model.config, "num_key_value_heads"
    heads = config.size("num_attention_heads")
    kv_heads = config.size(key, heads if kv_default else None)
    if heads % kv_heads:
        raise config.wrong(key, f"a divisor of num_attention_heads ({heads})")
    own = model.shard("num_attention_heads")
    return own, 1 if model.tp % kv_heads == 0 else model.shard(key, kv_heads)


def attention(
    model: Builder,
    layers: Sequence[int],
    x: str,
    head_dim: int,
    *,
    rotated: int | None = None,
    sections: Sequence[int] | None = None,
    norm: Callable[..., Tensor] | None = None,
    gated: bool = False,
    kv_default: bool = False,
) -> str:
    """`rotated` counts a head's entries that turn, and `norm` is for each head of q and k.

    With `kv_default`, a config that names no KV heads has one for each head.
    """
    (heads, kv_heads), D, H = _heads(model, kv_default), head_dim, model.hidden
    R = D if rotated is None else rotated
    if R % 2 or not 0 < R <= D:
        raise model.config.mistake(f"{R} entries of head_dim ({D}) cannot be rotated in pairs")
    attn = model.block(
        "attn", layers, heads=heads, kv_heads=kv_heads, G=heads // kv_heads, D=D, R=R
    )
    bias, scale = model.config.flag("attention_bias"), {"scale": D**-0.5}
    q = attn.project("q_proj", heads * D * (2 if gated else 1), H, [x], bias)
    k, v = (attn.project(name, kv_heads * D, H, [x], bias) for name in ("k_proj", "v_proj"))
    if gated:
        both = {"qg": "[T, heads * 2 * D]"}
        q = attn.node("split_gate", split_gate, both, {"q": _Q, "gate": _Q}, [q])
    if norm is not None:
        q = attn.node("q_norm", norm, {"x": _Q, "w": "[D]"}, {"y": _Q}, [q], model.eps)
        k = attn.node("k_norm", norm, {"x": _K, "w": "[D]"}, {"y": _K}, [k], model.eps)
    after = [add_table(attn, sections), q, k]
    q = attn.node("rope", rope, {"q": _Q, "k": _K, **ANGLES}, {"q_out": _Q, "k_out": _K}, after)
    new = dict.fromkeys(("k_new", "v_new"), "[B, kv_heads, D]")
    cached = {"k_out": _CACHE["k"], "v_out": _CACHE["v"]}
    after = [q, attn.node("kv_write", kv_write, new | _CACHE | SEQ_LENS, cached, [q, v])]
    step, prompt, chunk = "[B, heads, D]", "[B, S, heads, D]", "[B, Q, heads, D]"
    chunks = {"q": chunk, **_CACHE, "q_lens": "i32[B]", **SEQ_LENS}
    after = [
        attn.node("core", core, {"q": step, **_CACHE, **SEQ_LENS}, {"o": step}, after, scale),
        attn.node(
            "prefill", prefill, {"q": prompt, **_CACHE, **SEQ_LENS}, {"o": prompt}, after, scale
        ),
        attn.node("extend", extend, chunks, {"o": chunk}, after, scale, ["q_lens <= seq_lens"]),
    ]
    if gated:
        after = [attn.node("gate", output_gate, {"x": _Q, "gate": _Q}, {"y": _Q}, after)]
    return attn.project("o_proj", H, heads * D, after, bias)
