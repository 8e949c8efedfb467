"""Collects a model's nodes at one rank's sizes, with the layers that have each and its inputs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from theformalera.catalog.lazily import Tensor
from theformalera.catalog.models.config import Config
from theformalera.catalog.models.rotary import read_rotary
from theformalera.errors import Place
from theformalera.spec import Node, Spec, Structure

TOKENS = 262144
"""A batch holds many sequences, so a short context does not bound its tokens."""
SEQUENCES = 1024
SEQ_LENS = {"seq_lens": "i32[B]"}
_MOST_LAYERS = 10_000
_LENGTHS = {"S": "seq_lens", "Q": "q_lens"}
_DTYPES = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32"}
Types = Mapping[str, str]


def projection(x: Tensor, w: Tensor) -> Tensor:
    """A linear layer with no bias."""
    return x @ w.T


def biased_projection(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """A linear layer with a bias."""
    return x @ w.T + b


class Builder:
    """What every part of a model reads from the config, and the nodes so far."""

    def __init__(self, config: Config, tp: int) -> None:
        self.config, self.tp = config, tp
        self.hidden = config.size("hidden_size")
        self.layers = range(config.size("num_hidden_layers", most=_MOST_LAYERS))
        self.eps = {"eps": config.number("rms_norm_eps")}
        self.rotary = read_rotary(config)
        self.dtype = _dtype(config)
        positions = 1, self.rotary.positions
        tokens = 1, max(TOKENS, self.rotary.positions)
        self.free = {"T": tokens, "B": (1, SEQUENCES), "S": positions, "Q": positions}
        self.nodes: dict[str, dict[str, Any]] = {}
        self.layers_of: dict[str, tuple[int, ...]] = {}
        self.flow: dict[str, tuple[str, ...]] = {}
        self._undivided: dict[str, int] = {}

    def shard(self, key: str, whole: int | None = None) -> int:
        """One rank's part of a size, which is the key's value unless it is given."""
        whole = self.config.size(key) if whole is None else whole
        if whole % self.tp:
            self._undivided[self.config.prefix + key] = whole
        return max(whole // self.tp, 1)

    def block(self, name: str, layers: Iterable[int] | None, **dims: int) -> Block:
        """Nodes whose names start with `name`. With no `layers`, they lie outside the layers."""
        return Block(self, name, None if layers is None else tuple(layers), dims)

    def finish(self, name: str, place: Place) -> Spec:
        if self._undivided:
            sizes = ", ".join(f"{key} ({size})" for key, size in self._undivided.items())
            raise self.config.mistake(f"tp={self.tp} does not divide {sizes}; choose one that does")
        spec = Spec(name)
        spec.place, spec.structure = place, Structure(len(self.layers), self.layers_of, self.flow)
        spec.nodes += (Node(spec, node, place=place, **rest) for node, rest in self.nodes.items())
        return spec


def _dtype(config: Config) -> str:
    key = "dtype" if config.has("dtype") else "torch_dtype"
    # A config that is built in Python may hold torch's own object.
    name = str(config.values.get(key) or "bfloat16").removeprefix("torch.")
    if name not in _DTYPES:
        raise config.wrong(key, " or ".join(map(repr, _DTYPES)))
    return _DTYPES[name]


@dataclass(frozen=True)
class Block:
    """Nodes that share a prefix, fixed dims and layers."""

    model: Builder
    name: str
    layers: tuple[int, ...] | None
    dims: Mapping[str, int]

    def node(
        self,
        name: str,
        function: Callable[..., Any],
        inputs: Types,
        outputs: Types,
        after: Sequence[str],
        constants: Mapping[str, float] | None = None,
        requires: Sequence[str] = (),
        **dims: int,
    ) -> str:
        """Add a node, and return its name for another's `after`.

        A type that starts with its bracket is the model's own.
        """
        model = self.model
        inputs, outputs = (
            {key: model.dtype + text if text[0] == "[" else text for key, text in types.items()}
            for types in (inputs, outputs)
        )
        used = set(re.findall(r"\w+", " ".join([*inputs.values(), *outputs.values()])))
        free = {dim: span for dim, span in model.free.items() if dim in used}
        full = short = f"{self.name}.{name}" if self.name else name
        if self.layers is not None:
            full = f"layers[*].{short}"
            model.layers_of[full] = self.layers
        model.flow[short] = tuple(after)
        model.nodes[full] = {
            "function": function,
            "inputs": inputs,
            "outputs": outputs,
            "dims": {**free, "H": model.hidden, **self.dims, **dims},
            "constants": dict(constants or {}),
            "requires": list(requires),
            "lengths": {dim: table for dim, table in _LENGTHS.items() if table in inputs},
        }
        return short

    def project(
        self, name: str, n: int, k: int, after: Sequence[str], bias: bool = False, out: str = ""
    ) -> str:
        """A linear layer from `k` features to `n`. `out` may give the result a type."""
        inputs = {"x": "[T, K]", "w": "[N, K]"} | ({"b": "[N]"} if bias else {})
        function = biased_projection if bias else projection
        return self.node(name, function, inputs, {"y": f"{out}[T, N]"}, after, N=n, K=k)
