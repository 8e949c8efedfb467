"""Which order torch gives the dims of a new tensor. Where that is in doubt, none is assumed."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

import torch

from theformalera.claims.functions.paths import Path
from theformalera.claims.functions.tensors import Window
from theformalera.claims.functions.views import dense_order
from theformalera.core.terms import ints, logic

_ROW_MAJOR = {
    *("mm", "bmm", "addmm", "baddbmm", "mv", "dot", "matmul", "linear", "embedding", "gather"),
    *("sum", "mean", "prod", "amax", "amin", "argmax", "argmin", "any", "all", "logsumexp"),
    *("softmax", "log_softmax", "_softmax", "_log_softmax", "layer_norm", "cumsum", "repeat"),
    *("empty", "zeros", "ones", "full", "eye", "tensor", "index_select", "one_hot"),
    *("new_empty", "new_zeros", "new_ones", "new_full"),
}
_LIKE_OPERANDS = {
    *("clone", "_to_copy", "empty_like", "zeros_like", "ones_like", "full_like", "rsub"),
    *("gelu", "softplus", "leaky_relu", "elu", "hardtanh", "hardswish", "hardsigmoid", "mish"),
    *("silu", "relu6", "selu", "celu", "logsigmoid", "softsign", "threshold", "floor_divide"),
}
_BY_MEMORY_FORMAT = (
    *("conv", "max_pool", "avg_pool", "adaptive_", "batch_norm", "group_norm", "interpolate"),
    *("cat", "concat", "stack", "pad", "constant_pad_nd"),
)
"""These give channels-last for an operand that looks so, and else row-major."""
_KEEP_ROW_MAJOR = {
    *("max", "min", "var", "std", "var_mean", "norm", "vector_norm", "normalize", "rms_norm"),
    *("instance_norm", "flip", "roll", "tril", "triu", "outer", "cumprod", "repeat_interleave"),
    *("scatter", "scatter_add", "index_add", "index_put", "masked_fill", "glu", "prelu"),
    *("index", "sort", "argsort", "topk", "searchsorted"),
}
"""These give row-major for row-major operands."""


@cache
def is_pointwise(name: str) -> bool:
    packet = getattr(torch.ops.aten, name, None)
    overloads = (getattr(packet, n) for n in packet.overloads()) if packet else ()
    tagged = name not in ("max", "min") and any(torch.Tag.pointwise in o.tags for o in overloads)
    return tagged or name in _LIKE_OPERANDS


def channels_last(rank: int) -> list[int]:
    return [0, *range(2, rank), 1]


def _order(path: Path, w: Window) -> list[int] | None:
    """The dims from the outermost in. One that does not move may stand anywhere."""
    moving = [d for d in range(w.rank) if w.sizes[d] is not ints.ONE and w.strides[d].hi > 0]
    pairs = itertools.pairwise(w.strides[d] for d in moving)
    if all(path.proves(logic.le(inner, outer)) for outer, inner in pairs):
        return list(range(w.rank))
    return dense_order(path, w.sizes, w.strides)


def _may_look_channels_last(path: Path, w: Window) -> bool:
    """Whether a row-major tensor's stride along a dim of size 1 may mislead torch."""
    if not w.is_loose or w.rank not in (4, 5):
        return False
    return not path.proves(
        logic.all_of(logic.lt(1, w.sizes[1]), logic.lt(1, ints.product(w.sizes[2:])))
    )


def result_order(
    path: Path, name: str, operands: Sequence[Window], rank: int
) -> tuple[list[int], bool]:
    """The likely order of a result's dims, from the outermost in, and whether that is sure."""
    plain = list(range(rank))
    if rank < 2 or name in _ROW_MAJOR:
        return plain, True
    orders = [_order(path, w) for w in operands]
    row_major = all(order is not None and order == sorted(order) for order in orders)
    if is_pointwise(name):
        ranked = [order for order in orders if order is None or len(order) > 1]
        first = next((order for order in ranked if order and len(order) == rank), plain)
        return first, row_major or all(order == first for order in ranked)
    if name.startswith(_BY_MEMORY_FORMAT):
        if rank in (4, 5) and channels_last(rank) in orders:
            return channels_last(rank), False
        return plain, row_major and not any(_may_look_channels_last(path, w) for w in operands)
    return plain, row_major and name in _KEEP_ROW_MAJOR


def keeps_last_dim(name: str, operands: Sequence[Window]) -> bool:
    """Whether the result's last stride is 1, whatever the order of its other dims."""
    return is_pointwise(name) and all(w.strides[-1:] in ((), (ints.ONE,)) for w in operands)
