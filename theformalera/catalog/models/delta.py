"""Gated DeltaNet: a short convolution, then a recurrence with a matrix for its state."""

from __future__ import annotations

from collections.abc import Sequence

from theformalera.catalog.lazily import F, Tensor, torch
from theformalera.catalog.models.builder import SEQ_LENS, Builder
from theformalera.catalog.models.norms import gated_rms_norm
from theformalera.nodes.scan import scan

_L2_EPS = {"eps": 1e-6}
"""No key of the config sets this one."""


def conv(x: Tensor, w: Tensor, S: int, taps: int) -> Tensor:
    """A causal depthwise convolution, with zeros before the start, then SiLU."""
    padded = F.pad(x, (0, 0, taps - 1, 0))
    return F.silu(sum(w[:, j] * padded[:, j : j + S] for j in range(taps)))


def conv_step(x: Tensor, state: Tensor, w: Tensor, taps: int) -> tuple[Tensor, Tensor]:
    """One position of the convolution. The state holds the earlier inputs, oldest first."""
    window = torch.cat([state, x[:, :, None]], -1)
    return F.silu(sum(w[:, j] * window[:, :, j] for j in range(taps))), window[:, :, 1:]


def gates(a: Tensor, b: Tensor, A_log: Tensor, dt_bias: Tensor) -> tuple[Tensor, Tensor]:
    """The log of the decay, and the strength of the update."""
    return -A_log.exp() * F.softplus(a + dt_bias), torch.sigmoid(b)


def l2norm(x: Tensor, eps: float) -> Tensor:
    """Scale each head of q or k to unit length."""
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) + eps)


def delta_step(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor, G: int, scale: float
) -> tuple[Tensor, Tensor]:
    """One step of the gated delta rule. Head h reads q and k of head h // G."""
    q, k = q.repeat_interleave(G, dim=1), k.repeat_interleave(G, dim=1)
    state = g.exp()[:, :, None, None] * state
    delta = beta[:, :, None] * (v - torch.einsum("bhkv,bhk->bhv", state, k))
    state = state + k[:, :, :, None] * delta[:, :, None, :]
    return scale * torch.einsum("bhkv,bhk->bhv", state, q), state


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


def _delta_types(rows: str) -> tuple[dict[str, str], dict[str, str]]:
    keys, values, gate = (
        f"[{rows}, k_heads, DK]",
        f"[{rows}, v_heads, DV]",
        f"fp32[{rows}, v_heads]",
    )
    state = "fp32[B, v_heads, DK, DV]"
    inputs = {"q": keys, "k": keys, "v": values, "g": gate, "beta": gate, "state": state}
    return inputs, {"o": values, "state_out": state}


def delta_net(model: Builder, layers: Sequence[int], x: str) -> str:
    config, H = model.config, model.hidden
    keys, values = "linear_num_key_heads", "linear_num_value_heads"
    G, left = divmod(config.size(values), config.size(keys))
    if left:
        raise config.wrong(values, f"a multiple of {keys} ({config.size(keys)})")
    config.choice("output_gate_type", "silu", "swish")
    k_heads, v_heads = model.shard(keys), model.shard(values)
    DK, DV = config.size("linear_key_head_dim"), config.size("linear_value_head_dim")
    C, taps = 2 * k_heads * DK + v_heads * DV, config.size("linear_conv_kernel_dim", least=2)
    gdn = model.block(
        "gdn", layers, k_heads=k_heads, v_heads=v_heads, G=G, DK=DK, DV=DV, C=C, taps=taps
    )
    widths = {"qkv": C, "a": v_heads, "b": v_heads, "z": v_heads * DV}
    qkv, a, b, z = (gdn.project(f"in_proj_{name}", n, H, [x]) for name, n in widths.items())

    w, tail = {"w": "[C, taps]"}, "[B, C, taps - 1]"
    step = {"x": "[B, C]", "state": tail, **w}
    after = [
        gdn.node("conv", conv, {"x": "[B, S, C]", **w, **SEQ_LENS}, {"y": "[B, S, C]"}, [qkv]),
        gdn.node("conv_step", conv_step, step, {"y": "[B, C]", "state_out": tail}, [qkv]),
    ]
    raw = dict.fromkeys("ab", "[T, v_heads]") | dict.fromkeys(("A_log", "dt_bias"), "fp32[v_heads]")
    after = [
        gdn.node(
            "l2norm", l2norm, {"x": "[T, k_heads, DK]"}, {"y": "[T, k_heads, DK]"}, after, _L2_EPS
        ),
        gdn.node("gates", gates, raw, dict.fromkeys(("g", "beta"), "fp32[T, v_heads]"), [a, b]),
    ]
    (prompts, outputs), scale = _delta_types("B, S"), {"scale": DK**-0.5}
    after = [
        gdn.node("core", delta_step, *_delta_types("B"), after, scale),
        gdn.node("prefill", delta_prefill, prompts | SEQ_LENS, outputs, after, scale),
    ]
    rows = "[T, v_heads, DV]"
    gated = {"x": rows, "z": rows, "w": "[DV]"}
    y = gdn.node("out_norm", gated_rms_norm, gated, {"y": rows}, [*after, z], model.eps)
    return gdn.project("out_proj", H, v_heads * DV, [y])
