"""The gated MLP, and a mixture of experts: each rank holds a slice of every expert."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from theformalera.catalog.lazily import F, Tensor, torch
from theformalera.catalog.models.builder import Block, Builder
from theformalera.catalog.models.trunk import ROWS

_CHOSEN = {"weights": "fp32[T, top_k]", "ids": "i32[T, top_k]"}


def act(gate: Tensor, up: Tensor) -> Tensor:
    """SwiGLU."""
    return F.silu(gate) * up


def _without(scores: Tensor, taken: Tensor) -> Tensor:
    return scores.masked_fill(torch.arange(scores.shape[-1]) == taken[..., None], -torch.inf)


def _largest(scores: Tensor, count: int) -> list[Tensor]:
    """Where the largest entries of the last dim are, best first. The first of equals wins."""
    found = []
    for _ in range(count):
        found.append(scores.argmax(-1))
        scores = _without(scores, found[-1])
    return found


def softmax_route(logits: Tensor, top_k: int, renormalise: bool) -> tuple[Tensor, Tensor]:
    """Each token's likeliest experts, best first, with their probabilities."""
    ids = torch.stack(_largest(logits, top_k), 1)
    if renormalise:
        return logits.gather(1, ids).softmax(-1), ids
    return logits.softmax(-1).gather(1, ids), ids


def grouped_route(
    logits: Tensor,
    bias: Tensor,
    E: int,
    top_k: int,
    groups: int,
    top_groups: int,
    renormalise: bool,
    scale: float,
) -> tuple[Tensor, Tensor]:
    """The best experts of the best groups, best first. The bias only steers the choice.

    A group's score is the sum of its two best.
    """
    scores = logits.sigmoid()
    biased = scores + bias
    grouped = biased.unflatten(1, (groups, E // groups))
    best = _largest(grouped.amax(-1) + _without(grouped, grouped.argmax(-1)).amax(-1), top_groups)
    chosen = sum(group[:, None] == torch.arange(E) // (E // groups) for group in best)
    ids = torch.stack(_largest(biased.masked_fill(chosen == 0, -torch.inf), top_k), 1)
    weights = scores.gather(1, ids)
    if renormalise:
        weights = weights / (weights.sum(-1, keepdim=True) + 1e-20)
    return weights * scale, ids


def gate_up_proj(x: Tensor, w: Tensor, ids: Tensor) -> Tensor:
    """Each token through each of its experts. An expert has its gate's rows, then those of up."""
    return torch.einsum("tk,tenk->ten", x, w[ids])


def down_proj(x: Tensor, w: Tensor, ids: Tensor) -> Tensor:
    """Each of a token's activations through the expert that it came from."""
    return torch.einsum("tek,tenk->ten", x, w[ids])


def combine(x: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of a token's experts."""
    return (x * weights[:, :, None]).sum(1)


def add_shared(x: Tensor, h: Tensor) -> Tensor:
    """Add the shared expert's output, h, to that of the routed ones."""
    return x + h


def add_gated_shared(x: Tensor, h: Tensor, gate: Tensor) -> Tensor:
    """Add the shared expert's output, h, under its gate, to that of the routed ones."""
    return x + torch.sigmoid(gate) * h


def _gated_mlp(block: Block, x: str, bias: bool = False) -> str:
    H, I = block.model.hidden, block.dims["I"]
    after = [block.project(name, I, H, [x], bias) for name in ("gate_proj", "up_proj")]
    y = block.node("act", act, {"gate": "[T, I]", "up": "[T, I]"}, {"y": "[T, I]"}, after)
    return block.project("down_proj", H, I, [y], bias)


def mlp(model: Builder, layers: Sequence[int], x: str, bias: bool = False) -> str:
    return _gated_mlp(model.block("mlp", layers, I=model.shard("intermediate_size")), x, bias)


@dataclass(frozen=True)
class Router:
    """How tokens choose among `count` experts."""

    count: int
    function: Callable[..., Tensor]
    constants: Mapping[str, float]
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Those after the logits."""
    dims: Mapping[str, int] = field(default_factory=dict)
    logits: str = ""
    """Their type, if not the model's."""


def softmax_router(model: Builder, renormalise: bool) -> Router:
    count = _count(model, "num_experts")
    model.config.size("num_experts_per_tok", most=count)
    return Router(count, softmax_route, {"renormalise": renormalise})


def grouped_router(model: Builder) -> Router:
    config, count = model.config, _count(model, "n_routed_experts")
    config.choice("scoring_func", "sigmoid")
    config.choice("topk_method", "noaux_tc")
    groups = config.size("n_group")
    if count % groups or count < 2 * groups:
        raise config.wrong("n_group", f"equal groups of two or more of the {count} experts")
    dims = {"groups": groups, "top_groups": config.size("topk_group", most=groups)}
    config.size("num_experts_per_tok", most=dims["top_groups"] * count // groups)
    constants = {
        "renormalise": config.flag("norm_topk_prob", True),
        "scale": config.number("routed_scaling_factor"),
    }
    return Router(count, grouped_route, constants, {"bias": "fp32[E]"}, dims, "fp32")


def _count(model: Builder, key: str) -> int:
    """`transformers` saves some configs under another name than the published one."""
    renamed = model.config.has("num_local_experts") and not model.config.has(key)
    return model.config.size("num_local_experts" if renamed else key)


def experts(model: Builder, layers: Sequence[int], x: str, router: Router) -> str:
    H, I = model.hidden, model.shard("moe_intermediate_size")
    top_k = model.config.size("num_experts_per_tok")
    moe = model.block("moe", layers, E=router.count, top_k=top_k, I=I)
    logits = moe.project("router", router.count, H, [x], out=router.logits)
    inputs = {"logits": f"{router.logits}[T, E]", **router.inputs}
    y = moe.node(
        "route", router.function, inputs, _CHOSEN, [logits], router.constants, (), **router.dims
    )

    def grouped(
        name: str, function: Callable[..., Tensor], rows: str, after: str, n: int, k: int
    ) -> str:
        inputs = {"x": rows, "w": "[E, N, K]", "ids": _CHOSEN["ids"]}
        outputs = {"y": "[T, top_k, N]"}
        return moe.node(name, function, inputs, outputs, [after], None, ["0 <= ids < E"], N=n, K=k)

    y, rows = grouped("gate_up_proj", gate_up_proj, "[T, K]", y, 2 * I, H), "[T, top_k, I]"
    y = moe.node("act", act, {"gate": rows, "up": rows}, {"y": rows}, [y])
    y = grouped("down_proj", down_proj, "[T, top_k, K]", y, H, I)
    inputs = {"x": "[T, top_k, H]", "weights": _CHOSEN["weights"]}
    return moe.node("combine", combine, inputs, {"y": ROWS}, [y])


def shared_expert(
    model: Builder, layers: Sequence[int], x: str, routed: str, width: int, gated: bool = False
) -> str:
    """An MLP that every token goes through, beside its `routed` experts."""
    shared = model.block("shared", layers, I=width)
    after, inputs = [routed, _gated_mlp(shared, x)], {"x": ROWS, "h": ROWS}
    if not gated:
        return shared.node("add", add_shared, inputs, {"y": ROWS}, after)
    after.append(shared.project("router", 1, model.hidden, [x]))
    return shared.node("add", add_gated_shared, inputs | {"gate": "[T, 1]"}, {"y": ROWS}, after)
