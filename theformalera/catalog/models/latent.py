"""Multi-head latent attention (MLA), which caches one compressed row for each token.

A row holds L latent entries, then R rotated ones. A whole prompt expands its rows into keys and
values. Attention over the cache instead absorbs that expansion into the query and the output.
"""

from __future__ import annotations

from theformalera.catalog.lazily import Tensor, torch
from theformalera.catalog.models.attention import ANGLES, add_table, prefill, rope
from theformalera.catalog.models.builder import SEQ_LENS, Block, Builder
from theformalera.catalog.models.norms import rms_norm

_EPS = {"eps": 1e-6}
"""`transformers` does not apply `rms_norm_eps` to the two inner norms."""
_CACHE = {"kv": "[B, S, L + R]"}


def interleaved_rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """Rotate the pairs (2i, 2i + 1) of each head, and leave each entry in its place."""
    cos, sin = cos[:, None], sin[:, None]

    def rotate(x: Tensor) -> Tensor:
        even, odd = x[..., 0::2], x[..., 1::2]
        return torch.stack([even * cos - odd * sin, odd * cos + even * sin], -1).flatten(-2)

    return rotate(q), rotate(k)


def kv_write(kv_new: Tensor, kv: Tensor, seq_lens: Tensor, S: int) -> Tensor:
    """Put the new row at each sequence's last position."""
    last = (torch.arange(S) == seq_lens[:, None] - 1)[:, :, None]
    return torch.where(last, kv_new[:, None], kv)


def q_absorb(x: Tensor, w: Tensor) -> Tensor:
    """Take each head's unrotated query to the latent space, by its key rows of kv_b_proj."""
    return torch.einsum("thd,hdl->thl", x, w)


def v_absorb(x: Tensor, w: Tensor) -> Tensor:
    """Take each head's output from the latent space, by its value rows of kv_b_proj."""
    return torch.einsum("thl,hdl->thd", x, w)


def _attend(q: Tensor, kv: Tensor, hidden: Tensor, L: int, scale: float) -> Tensor:
    """`hidden` broadcasts to [B, heads, queries, keys]."""
    scores = torch.einsum("bqhd,bsd->bhqs", q, kv) * scale
    weights = scores.masked_fill(hidden, -torch.inf).softmax(-1)
    return torch.einsum("bhqs,bsl->bqhl", weights, kv[..., :L])


def core(q: Tensor, kv: Tensor, seq_lens: Tensor, S: int, L: int, scale: float) -> Tensor:
    """Decode attention: each head's key is a cached row, and its value the first L entries."""
    hidden = torch.arange(S) >= seq_lens[:, None, None, None]
    return _attend(q[:, None], kv, hidden, L, scale)[:, 0]


def extend(
    q: Tensor, kv: Tensor, q_lens: Tensor, seq_lens: Tensor, Q: int, S: int, L: int, scale: float
) -> Tensor:
    """Chunked prefill over the cached rows, for each sequence's last q_lens positions."""
    position = (seq_lens - q_lens)[:, None] + torch.arange(Q)
    return _attend(q, kv, torch.arange(S) > position[:, None, :, None], L, scale)


def _queries(attn: Block, x: str, bias: bool) -> str:
    config, H, width = attn.model.config, attn.model.hidden, attn.dims["heads"] * attn.dims["D"]
    if "q_lora_rank" in config.values and not config.has("q_lora_rank"):
        return attn.project("q_proj", width, H, [x])
    rank = config.size("q_lora_rank")
    q = attn.project("q_a_proj", rank, H, [x], bias)
    q = attn.node(
        "q_a_norm", rms_norm, {"x": "[T, N]", "w": "[N]"}, {"y": "[T, N]"}, [q], _EPS, N=rank
    )
    return attn.project("q_b_proj", width, rank, [q])


def _over_cache(attn: Block, q: str, row: list[str], scale: dict[str, float]) -> str:
    written = {"kv_new": "[B, L + R]", **_CACHE, **SEQ_LENS}
    latent, keys, values = "[T, heads, L]", "[heads, D - R, L]", "[heads, DV, L]"
    after = [
        attn.node("q_absorb", q_absorb, {"x": "[T, heads, D - R]", "w": keys}, {"y": latent}, [q]),
        attn.node("kv_write", kv_write, written, {"kv_out": _CACHE["kv"]}, row),
    ]
    step = {"q": "[B, heads, L + R]", **_CACHE, **SEQ_LENS}
    chunks = {"q": "[B, Q, heads, L + R]", **_CACHE, "q_lens": "i32[B]", **SEQ_LENS}
    fits = ["q_lens <= seq_lens"]
    after = [
        attn.node("core", core, step, {"o": "[B, heads, L]"}, after, scale),
        attn.node("extend", extend, chunks, {"o": "[B, Q, heads, L]"}, after, scale, fits),
    ]
    return attn.node(
        "v_absorb", v_absorb, {"x": latent, "w": values}, {"y": "[T, heads, DV]"}, after
    )


def latent_attention(model: Builder, x: str) -> str:
    config, H = model.config, model.hidden
    config.choice("num_key_value_heads", config.size("num_attention_heads"))
    heads, bias = model.shard("num_attention_heads"), config.flag("attention_bias")
    L, R, DV = map(config.size, ("kv_lora_rank", "qk_rope_head_dim", "v_head_dim"))
    if R % 2:
        raise config.wrong("qk_rope_head_dim", "an even number")
    D = config.size("qk_nope_head_dim") + R
    attn = model.block("attn", model.layers, heads=heads, D=D, R=R, DV=DV, L=L)
    scale = {"scale": D**-0.5 * model.rotary.latent_gain}

    q = _queries(attn, x, bias)
    kv = attn.project("kv_a_proj", L + R, H, [x], bias)
    turned = {"q": "[T, heads, R]", "k": "[T, 1, R]"}
    rotated = attn.node(
        "rope",
        interleaved_rope if config.flag("rope_interleave", True) else rope,
        turned | ANGLES,
        {f"{name}_out": text for name, text in turned.items()},
        [add_table(attn), q, kv],
    )
    kv = attn.node("kv_a_norm", rms_norm, {"x": "[T, L]", "w": "[L]"}, {"y": "[T, L]"}, [kv], _EPS)
    expanded = attn.project("kv_b_proj", heads * (D - R + DV), L, [kv])
    keys, values = "[B, S, heads, D]", "[B, S, heads, DV]"
    prompts = {"q": keys, "k": keys, "v": values, **SEQ_LENS}
    whole = attn.node("prefill", prefill, prompts, {"o": values}, [rotated, expanded], scale, G=1)
    after = [_over_cache(attn, q, [rotated, kv], scale), whole]
    return attn.project("o_proj", H, heads * DV, after, bias)
