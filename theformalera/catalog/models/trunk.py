"""What every decoder has: the embedding, the residual stream with its norms, and the head."""

from __future__ import annotations

from collections.abc import Callable

from theformalera.catalog.lazily import Tensor
from theformalera.catalog.models.builder import Builder

Part = Callable[[str], list[str]]
"""Adds the blocks that read one node, and returns the last node of each."""
ROWS = "[T, H]"


def embed(ids: Tensor, w: Tensor) -> Tensor:
    """Each token's row of the table."""
    return w[ids]


def residual(x: Tensor, h: Tensor) -> Tensor:
    """Add a block's output to the residual stream."""
    return x + h


def decoder(model: Builder, norm: Callable[..., Tensor], mixers: Part, feed_forwards: Part) -> None:
    vocabulary = model.block("", None, V=model.shard("vocab_size"))
    layer, outside = model.block("", model.layers), model.block("", None)
    normed, added, y = {"x": ROWS, "w": "[H]"}, {"x": ROWS, "h": ROWS}, {"y": ROWS}
    table = {"ids": "i32[T]", "w": "[V, H]"}
    x = vocabulary.node("embed", embed, table, y, [], requires=["0 <= ids < V"])
    x = layer.node("input_norm", norm, normed, y, [x], model.eps)
    x = layer.node("attn_residual", residual, added, y, mixers(x))
    x = layer.node("post_attn_norm", norm, normed, y, [x], model.eps)
    x = layer.node("mlp_residual", residual, added, y, feed_forwards(x))
    x = outside.node("final_norm", norm, normed, y, [x], model.eps)
    vocabulary.project("lm_head", vocabulary.dims["V"], model.hidden, [x])
