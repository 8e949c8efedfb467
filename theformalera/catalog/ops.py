"""Shape-generic nodes. Their domains keep each tensor's offsets within 32 bits."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from theformalera.catalog.lazily import F, Tensor, torch
from theformalera.spec import Spec

spec = Spec("ops@1.0")

_FLAT = {"N": (1, 2**30)}
_ROWS = {"M": (1, 32768), "N": (1, 32768), "K": (1, 32768), "V": (1, 32768)}
_BATCHED = {"B": (1, 64), "M": (1, 4096), "N": (1, 4096), "K": (1, 4096)}
_VOCABULARY = {"M": (1, 4096), "V": (1, 262144), "N": (1, 4096)}
_ROTARY = {"T": (1, 32768), "heads": (1, 128), "D": (2, 256)}
_HEADS = {"B": (1, 16), "heads": (1, 32), "S": (1, 8192), "D": (1, 256)}
_HEADS |= {"kv_heads": (1, 8), "G": (1, 8)}


def _node(
    name: str, dims: dict[str, Any], inputs: dict[str, str], outputs: dict[str, str], *requires: str
) -> Callable[[Any], Any]:
    """Declare a node with the dims that it uses. A type that starts with its bracket is fp32."""
    inputs, outputs = (
        {key: f"fp32{text}" if text[0] == "[" else text for key, text in types.items()}
        for types in (inputs, outputs)
    )
    used = set(re.findall(r"\w+", " ".join([*inputs.values(), *outputs.values()])))
    dims = {dim: span for dim, span in dims.items() if dim in used}
    return spec.node(name, inputs=inputs, outputs=outputs, dims=dims, requires=list(requires))


def _pointwise(
    name: str, meaning: str, function: Callable[..., Tensor], *requires: str, **scalars: str
) -> None:
    """Declare `name` over a flat tensor, and `name_2d` over rows."""
    function.__doc__ = meaning
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
    for suffix, dims, shape in (("", _FLAT, "[N]"), ("_2d", _ROWS, "[M, N]")):
        inputs = {parameter: scalars.get(parameter, shape) for parameter in parameters}
        _node(name + suffix, dims, inputs, {"out": shape}, *requires)(function)


_pointwise("copy", "x", lambda x: x.clone())
_pointwise("add", "x + y", lambda x, y: x + y)
_pointwise("sub", "x - y", lambda x, y: x - y)
_pointwise("mul", "x * y", lambda x, y: x * y)
_pointwise("div", "x / y", lambda x, y: x / y, "y != 0")
_pointwise("maximum", "max(x, y)", lambda x, y: torch.maximum(x, y))
_pointwise("minimum", "min(x, y)", lambda x, y: torch.minimum(x, y))
_pointwise("scale", "alpha * x", lambda x, alpha: alpha * x, alpha="fp32")
_pointwise("axpy", "alpha * x + y", lambda x, y, alpha: alpha * x + y, alpha="fp32")
_pointwise("neg", "-x", lambda x: -x)
_pointwise("abs", "|x|", lambda x: x.abs())
_pointwise("square", "x * x", lambda x: x * x)
_pointwise("sqrt", "sqrt(x)", lambda x: x.sqrt(), "x >= 0")
_pointwise("rsqrt", "1 / sqrt(x)", lambda x: x.rsqrt(), "x > 0")
_pointwise("exp", "exp(x)", lambda x: x.exp())
_pointwise("log", "ln(x)", lambda x: x.log(), "x > 0")
_pointwise("sin", "sin(x)", lambda x: x.sin())
_pointwise("cos", "cos(x)", lambda x: x.cos())
_pointwise("tanh", "tanh(x)", lambda x: x.tanh())
_pointwise("sigmoid", "1 / (1 + exp(-x))", lambda x: x.sigmoid())
_pointwise("relu", "max(x, 0)", lambda x: x.relu())
_pointwise(
    "leaky_relu",
    "x if it is positive, else slope * x",
    lambda x, slope: F.leaky_relu(x, slope),
    slope="fp32",
)
_pointwise("silu", "x * sigmoid(x)", lambda x: F.silu(x))
_pointwise("gelu", "GELU, by erf", lambda x: F.gelu(x))
_pointwise("gelu_tanh", "GELU, by tanh", lambda x: F.gelu(x, approximate="tanh"))
_pointwise("softplus", "ln(1 + exp(x))", lambda x: F.softplus(x))
_pointwise("swiglu", "silu(gate) * up", lambda gate, up: F.silu(gate) * up)
_pointwise("geglu", "gelu(gate) * up", lambda gate, up: F.gelu(gate) * up)
_pointwise(
    "geglu_tanh", "gelu_tanh(gate) * up", lambda gate, up: F.gelu(gate, approximate="tanh") * up
)


def _rowwise(name: str, meaning: str, shape: str, function: Callable[..., Tensor]) -> None:
    function.__doc__ = meaning
    _node(name, _ROWS, {"x": "[M, N]"}, {"out": shape})(function)


_rowwise("softmax", "The softmax of each row", "[M, N]", lambda x: x.softmax(-1))
_rowwise("log_softmax", "The log of each row's softmax", "[M, N]", lambda x: x.log_softmax(-1))
_rowwise("logsumexp", "ln(sum(exp(x))) of each row", "[M]", lambda x: x.logsumexp(-1))
_rowwise("sum", "The sum of each row", "[M]", lambda x: x.sum(-1))
_rowwise("mean", "The mean of each row", "[M]", lambda x: x.mean(-1))
_rowwise("max", "The maximum of each row", "[M]", lambda x: x.amax(-1))
_rowwise("min", "The minimum of each row", "[M]", lambda x: x.amin(-1))
_rowwise("argmax", "Where each row's maximum first is", "i64[M]", lambda x: x.argmax(-1))
_rowwise("column_sum", "The sum of each column", "[N]", lambda x: x.sum(0))
_rowwise("cumsum", "The running sum along each row", "[M, N]", lambda x: x.cumsum(-1))
_rowwise("transpose", "x.T", "[N, M]", lambda x: x.T)

_SAME = {"out": "[M, N]"}
_NORMED = {"x": "[M, N]", "w": "[N]"}


@_node("total", _FLAT, {"x": "[N]"}, {"out": "[1]"})
def total(x: Tensor) -> Tensor:
    """The sum of every entry."""
    return x.sum(0, keepdim=True)


@_node("bias_add", _ROWS, {"x": "[M, N]", "b": "[N]"}, _SAME)
def bias_add(x: Tensor, b: Tensor) -> Tensor:
    """Add b to each row."""
    return x + b


@_node("rms_norm", _ROWS, _NORMED | {"eps": "fp32"}, _SAME, "eps > 0")
def rms_norm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    """RMS norm of each row, scaled by w."""
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps) * w


@_node("layer_norm", _ROWS, _NORMED | {"b": "[N]", "eps": "fp32"}, _SAME, "eps > 0")
def layer_norm(x: Tensor, w: Tensor, b: Tensor, eps: float, N: int) -> Tensor:
    """Layer norm of each row, scaled by w and shifted by b."""
    return F.layer_norm(x, (N,), w, b, eps)


@_node(
    "layer_norm_stats",
    _ROWS,
    _NORMED | {"b": "[N]", "eps": "fp32"},
    _SAME | {"mean": "[M]", "rstd": "[M]"},
    "eps > 0",
)
def layer_norm_stats(x: Tensor, w: Tensor, b: Tensor, eps: float, N: int) -> tuple[Tensor, ...]:
    """Layer norm, with the statistics that its backward pass reads."""
    return layer_norm(x, w, b, eps, N), x.mean(-1), torch.rsqrt(x.var(-1, correction=0) + eps)


@_node("matmul", _ROWS, {"a": "[M, K]", "b": "[K, N]"}, {"c": "[M, N]"})
@_node("bmm", _BATCHED, {"a": "[B, M, K]", "b": "[B, K, N]"}, {"c": "[B, M, N]"})
def matmul(a: Tensor, b: Tensor) -> Tensor:
    """a @ b"""
    return a @ b


@_node("matvec", _ROWS, {"a": "[M, K]", "x": "[K]"}, {"out": "[M]"})
def matvec(a: Tensor, x: Tensor) -> Tensor:
    """a @ x"""
    return a @ x


@_node("linear", _ROWS, {"x": "[M, K]", "w": "[N, K]"}, _SAME)
def linear(x: Tensor, w: Tensor) -> Tensor:
    """x @ w.T"""
    return F.linear(x, w)


@_node("linear_bias", _ROWS, {"x": "[M, K]", "w": "[N, K]", "b": "[N]"}, _SAME)
def linear_bias(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    """x @ w.T + b"""
    return F.linear(x, w, b)


@_node("embedding", _VOCABULARY, {"ids": "i64[M]", "w": "[V, N]"}, _SAME, "0 <= ids < V")
def embedding(ids: Tensor, w: Tensor) -> Tensor:
    """The rows of w that ids names."""
    return w[ids]


@_node(
    "cross_entropy",
    _VOCABULARY,
    {"logits": "[M, V]", "labels": "i64[M]"},
    {"loss": "[M]"},
    "0 <= labels < V",
)
def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Each row's loss, with no reduction."""
    return logits.logsumexp(-1) - logits.gather(1, labels[:, None])[:, 0]


_ROPE = {"x": "[T, heads, D]", "cos": "[T, D // 2]", "sin": "[T, D // 2]"}


@_node("rope_half", _ROTARY, _ROPE, {"out": "[T, heads, D]"}, "D % 2 == 0")
def rope_half(x: Tensor, cos: Tensor, sin: Tensor, D: int) -> Tensor:
    """Rotate the pairs (i, i + D / 2) of each head."""
    low, high, cos, sin = x[..., : D // 2], x[..., D // 2 :], cos[:, None], sin[:, None]
    return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)


@_node("rope_interleaved", _ROTARY, _ROPE, {"out": "[T, heads, D]"}, "D % 2 == 0")
def rope_interleaved(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotate the pairs (2i, 2i + 1) of each head."""
    even, odd, cos, sin = x[..., 0::2], x[..., 1::2], cos[:, None], sin[:, None]
    return torch.stack([even * cos - odd * sin, odd * cos + even * sin], -1).flatten(-2)


def _attention(
    name: str, *requires: str, grouped: bool = False, **scalars: str
) -> Callable[[Any], Any]:
    queries = f"fp16[B, {'kv_heads * G' if grouped else 'heads'}, S, D]"
    keys = "fp16[B, kv_heads, S, D]" if grouped else queries
    inputs = {"q": queries, "k": keys, "v": keys, "scale": "fp32", **scalars}
    return _node(name, _HEADS, inputs, {"o": queries}, "scale > 0", *requires)


def _ages(S: int) -> Tensor:
    """How far each key lies before each query."""
    return torch.arange(S)[:, None] - torch.arange(S)


def _attend(scores: Tensor, hidden: Tensor, v: Tensor) -> Tensor:
    return scores.masked_fill(hidden, -torch.inf).softmax(-1) @ v


@_attention("attention")
def attention(q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
    """softmax(scale * q @ k.T) @ v"""
    return (q @ k.mT * scale).softmax(-1) @ v


@_attention("causal_attention")
def causal_attention(q: Tensor, k: Tensor, v: Tensor, scale: float, S: int) -> Tensor:
    """Query s sees the keys up to and including s."""
    return _attend(q @ k.mT * scale, _ages(S) < 0, v)


@_attention("grouped_attention", grouped=True)
def grouped_attention(q: Tensor, k: Tensor, v: Tensor, scale: float, S: int, G: int) -> Tensor:
    """Causal attention in which head h reads KV head h // G."""
    return causal_attention(q, k.repeat_interleave(G, 1), v.repeat_interleave(G, 1), scale, S)


@_attention("windowed_attention", "1 <= window <= 8192", window="i32")
def windowed_attention(
    q: Tensor, k: Tensor, v: Tensor, scale: float, window: int, S: int
) -> Tensor:
    """Causal attention over the last `window` keys, the query's own among them."""
    return _attend(q @ k.mT * scale, (_ages(S) < 0) | (_ages(S) >= window), v)


@_attention("softcapped_attention", "cap > 0", cap="fp32")
def softcapped_attention(
    q: Tensor, k: Tensor, v: Tensor, scale: float, cap: float, S: int
) -> Tensor:
    """Causal attention whose scores are cap * tanh(score / cap)."""
    return _attend(cap * torch.tanh(q @ k.mT * scale / cap), _ages(S) < 0, v)
