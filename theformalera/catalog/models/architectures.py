"""Which blocks each `model_type` has, and in which layers, as `transformers` builds it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from theformalera.catalog.models import feed_forward as ff
from theformalera.catalog.models.attention import attention
from theformalera.catalog.models.builder import Builder
from theformalera.catalog.models.config import Config
from theformalera.catalog.models.delta import delta_net
from theformalera.catalog.models.latent import latent_attention
from theformalera.catalog.models.norms import offset_rms_norm, rms_norm
from theformalera.catalog.models.trunk import Part, decoder

Family = Callable[[Builder], None]


def _layer_types(model: Builder, default: list[str], *supported: str) -> list[str]:
    def test(kinds: object) -> bool:
        fits = isinstance(kinds, list | tuple) and len(kinds) == len(default)
        return fits and all(kind in supported for kind in kinds)  # type: ignore[attr-defined]

    expected = f"{' or '.join(map(repr, supported))} for each of {len(default)} layers"
    return model.config.read("layer_types", default, test, expected)


def _rotary_share(model: Builder) -> Config:
    """Where `partial_rotary_factor` is looked up."""
    inner = model.rotary.settings
    return inner if inner.has("partial_rotary_factor") else model.config


def _head_dim(model: Builder) -> int:
    """For the families that derive it if it is left out."""
    derived = model.hidden // model.config.size("num_attention_heads")
    return model.config.size("head_dim", derived or None)


def _mixed(model: Builder, sparse: Sequence[int], mixture: Callable[[str], str]) -> Part:
    """A mixture of experts in the `sparse` layers, and an MLP in the rest."""
    dense = sorted({*model.layers} - {*sparse})
    return lambda x: [
        *([ff.mlp(model, dense, x)] if dense else []),
        *([mixture(x)] if sparse else []),
    ]


def _llama(model: Builder) -> None:
    _rotary_share(model).choice("partial_rotary_factor", 1)
    decoder(
        model,
        rms_norm,
        lambda x: [attention(model, model.layers, x, _head_dim(model), kv_default=True)],
        lambda x: [ff.mlp(model, model.layers, x, model.config.flag("mlp_bias"))],
    )


def _qwen3(model: Builder, has_experts: bool) -> None:
    config, sparse = model.config, []
    _rotary_share(model).choice("partial_rotary_factor", 1)
    config.choice("use_sliding_window", False)
    _layer_types(model, ["full_attention"] * len(model.layers), "full_attention")
    head_dim = _head_dim(model) if has_experts else config.size("head_dim")
    if has_experts:
        step, dense = config.size("decoder_sparse_step", 1), config.integers("mlp_only_layers", [])
        sparse = [i for i in model.layers if i not in dense and (i + 1) % step == 0]

    def mixture(x: str) -> str:
        return ff.experts(model, sparse, x, ff.softmax_router(model, config.flag("norm_topk_prob")))

    decoder(
        model,
        rms_norm,
        lambda x: [attention(model, model.layers, x, head_dim, norm=rms_norm)],
        _mixed(model, sparse, mixture),
    )


def _qwen3_5_attention(model: Builder, layers: Sequence[int], x: str) -> str:
    config, rope = model.config, model.rotary.settings
    config.choice("attn_output_gate", True)
    rope.choice("mrope_interleaved", True)
    sections = rope.integers("mrope_section", [11, 11, 10])
    if len(sections) != 3 or min(sections) < 0:
        raise rope.wrong("mrope_section", "how many frequencies time, height and width each have")
    head_dim = config.size("head_dim")
    rotated = int(head_dim * _rotary_share(model).number("partial_rotary_factor", 0.25))
    return attention(
        model,
        layers,
        x,
        head_dim,
        rotated=rotated,
        sections=sections,
        norm=offset_rms_norm,
        gated=True,
    )


def _qwen3_5(model: Builder, has_experts: bool) -> None:
    config = model.config
    blocks = {"full_attention": _qwen3_5_attention, "linear_attention": delta_net}
    every = config.size("full_attention_interval", 4)
    usual = ["linear_attention" if (i + 1) % every else "full_attention" for i in model.layers]
    kinds = _layer_types(model, usual, *blocks)

    def mixers(x: str) -> list[str]:
        layers = {kind: [i for i in model.layers if kinds[i] == kind] for kind in blocks}
        return [block(model, layers[kind], x) for kind, block in blocks.items() if layers[kind]]

    def mixture(x: str) -> str:
        config.choice("mlp_only_layers", [])
        config.choice("norm_topk_prob", True)
        routed = ff.experts(model, model.layers, x, ff.softmax_router(model, renormalise=True))
        width = model.shard("shared_expert_intermediate_size")
        return ff.shared_expert(model, model.layers, x, routed, width, gated=True)

    sparse = model.layers if has_experts else ()
    decoder(model, offset_rms_norm, mixers, _mixed(model, sparse, mixture))


def _deepseek_v3(model: Builder) -> None:
    config = model.config
    _rotary_share(model).choice("partial_rotary_factor", 1)
    config.choice("moe_layer_freq", 1)
    sparse = model.layers[config.size("first_k_dense_replace", least=0) :]

    def mixture(x: str) -> str:
        routed = ff.experts(model, sparse, x, ff.grouped_router(model))
        width = config.size("n_shared_experts", least=0) * model.shard("moe_intermediate_size")
        return ff.shared_expert(model, sparse, x, routed, width) if width else routed

    decoder(model, rms_norm, lambda x: [latent_attention(model, x)], _mixed(model, sparse, mixture))


FAMILIES: dict[str, Family] = {
    "llama": _llama,
    "qwen3": partial(_qwen3, has_experts=False),
    "qwen3_moe": partial(_qwen3, has_experts=True),
    **dict.fromkeys(("qwen3_5", "qwen3_5_text"), partial(_qwen3_5, has_experts=False)),
    **dict.fromkeys(("qwen3_5_moe", "qwen3_5_moe_text"), partial(_qwen3_5, has_experts=True)),
    "deepseek_v3": _deepseek_v3,
}


def find_family(config: Config) -> tuple[Family, Config]:
    """The config's architecture, and the part of it that describes the text model."""
    known = f"one of the supported architectures: {', '.join(FAMILIES)}"
    kind = config.read("model_type", None, lambda x: isinstance(x, str) and x in FAMILIES, known)
    if config.has("text_config"):
        text = config.section("text_config")
        outer = {key: config.values[key] for key in ("dtype", "torch_dtype") if config.has(key)}
        has_own = text.has("dtype") or text.has("torch_dtype")
        config = text if has_own else replace(text, values={**text.values, **outer})
    config.choice("hidden_act", "silu", "swish")
    return FAMILIES[kind], config
