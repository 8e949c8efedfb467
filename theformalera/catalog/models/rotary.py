"""What a config's rotary settings do to the nodes. The frequencies themselves are an input."""

from __future__ import annotations

import math
from dataclasses import dataclass

from theformalera.catalog.models.config import Config

_KINDS = ("default", "linear", "dynamic", "llama3", "yarn", "longrope")


@dataclass(frozen=True)
class Rotary:
    settings: Config
    positions: int
    """The longest sequence."""
    amplitude: float = 1.0
    """What the cosines and sines are multiplied by."""
    latent_gain: float = 1.0
    """What latent attention multiplies its scores by."""


def read_rotary(config: Config) -> Rotary:
    settings = config.section("rope_scaling")
    settings = settings if settings.values else config.section("rope_parameters")
    kind = settings.choice("rope_type" if settings.has("rope_type") else "type", *_KINDS)
    positions = config.size("max_position_embeddings")
    if kind == "default":
        return Rotary(settings, positions)
    key = "original_max_position_embeddings"
    trained = config.size(key, settings.size(key, positions, least=2), least=2)
    factor = settings.number("factor", positions / trained if kind in _KINDS[-2:] else None)
    amplitude, every = 1.0, settings.number("mscale_all_dim", 0)
    if kind == "yarn":
        some = settings.number("mscale", 0)
        amplitude = _gain(factor, some) / _gain(factor, every) if some and every else _gain(factor)
    elif kind == "longrope" and factor > 1:
        amplitude = math.sqrt(1 + math.log(factor) / math.log(max(trained, 2)))
    if kind in _KINDS[-2:]:
        amplitude = settings.number("attention_factor", amplitude)
    if kind in ("linear", "dynamic", "yarn"):
        # A config that stretches the context often leaves `max_position_embeddings` as it was.
        positions = max(positions, int(trained * factor))
    return Rotary(settings, positions, amplitude, _gain(factor, every) ** 2)


def _gain(factor: float, weight: float = 1.0) -> float:
    """YaRN's correction for a context that is `factor` times as long."""
    return 0.1 * weight * math.log(factor) + 1.0 if factor > 1 else 1.0
