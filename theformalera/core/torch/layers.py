"""Norms, attention, convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from theformalera.core.terms import ints, logic, values
from theformalera.core.terms.core import Index, Sort
from theformalera.core.terms.values import Value
from theformalera.core.torch import copies, factories, reductions, session, views
from theformalera.core.torch.array import Array, cast, lift, op, scalar, size_of, sizes_of
from theformalera.core.torch.pointwise import where
from theformalera.core.torch.products import contract, matmul
from theformalera.core.torch.session import invalid, require, unsupported

Optional = Array | None


def _affine(x: Array, weight: Optional, bias: Optional) -> Array:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _standardised(x: Array, axes: Sequence[int], eps: Any) -> Array:
    centred = x - x.mean(axes, True)
    return centred * ((centred * centred).mean(axes, True) + eps).rsqrt()


def _last_axes(x: Array, shape: Any) -> list[int]:
    sizes = sizes_of(shape)
    session.require_shape(x.sizes[-len(sizes) :], sizes, "the normalised part")
    return list(range(-len(sizes), 0))


def _by_channel(x: Array, *parameters: Optional) -> list[Any]:
    shape = (x.sizes[1], *[1] * (x.rank - 2))
    return [None if p is None else p.reshape(shape) for p in parameters]


@op("F.layer_norm torch.layer_norm")
def layer_norm(
    input: Array,
    normalized_shape: Any,
    weight: Optional = None,
    bias: Optional = None,
    eps: Any = 1e-5,
) -> Array:
    return _affine(_standardised(input, _last_axes(input, normalized_shape), eps), weight, bias)


@op("F.rms_norm torch.rms_norm")
def rms_norm(
    input: Array, normalized_shape: Any, weight: Optional = None, eps: Any = None
) -> Array:
    if eps is None:
        raise unsupported("rms_norm without eps, whose default depends on the type,")
    squares = (input * input).mean(_last_axes(input, normalized_shape), True)
    return _affine(input * (squares + eps).rsqrt(), weight, None)


@op("F.group_norm")
def group_norm(
    input: Array, num_groups: Any, weight: Optional = None, bias: Optional = None, eps: Any = 1e-5
) -> Array:
    groups = input.unflatten(1, (num_groups, -1))
    normed = _standardised(groups, list(range(2, groups.rank)), eps).flatten(1, 2)
    return _affine(normed, *_by_channel(input, weight, bias))


@op("F.batch_norm")
def batch_norm(
    input: Array,
    running_mean: Optional,
    running_var: Optional,
    weight: Optional = None,
    bias: Optional = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Array:
    mean, variance, weight, bias = _by_channel(input, running_mean, running_var, weight, bias)
    if not training:
        return _affine((input - mean) * (variance + eps).rsqrt(), weight, bias)
    if mean is not None or variance is not None:
        raise unsupported("batch_norm that updates its running statistics")
    return _affine(_standardised(input, [0, *range(2, input.rank)], eps), weight, bias)


@op("F.instance_norm")
def instance_norm(
    input: Array,
    running_mean: Optional = None,
    running_var: Optional = None,
    weight: Optional = None,
    bias: Optional = None,
    use_input_stats: bool = True,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Array:
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, eps=eps)
    if running_mean is not None or running_var is not None:
        raise unsupported("instance_norm that updates its running statistics")
    normed = _standardised(input, list(range(2, input.rank)), eps)
    return _affine(normed, *_by_channel(input, weight, bias))


@op("F.pairwise_distance")
def pairwise_distance(
    x1: Array, x2: Array, p: Any = 2.0, eps: Any = 1e-6, keepdim: bool = False
) -> Array:
    return reductions.vector_norm(x1 - x2 + eps, p, -1, keepdim)


@op("torch.cdist")
def cdist(x1: Array, x2: Array, p: Any = 2.0, compute_mode: str = "") -> Array:
    return reductions.vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)


@op("F.normalize")
def normalize(input: Array, p: Any = 2.0, dim: Any = 1, eps: Any = 1e-12) -> Array:
    return input / reductions.vector_norm(input, p, dim, True).clamp(min=eps)


@op("F.cosine_similarity")
def cosine_similarity(x1: Array, x2: Array, dim: Any = 1, eps: Any = 1e-8) -> Array:
    a, b = (normalize(x, 2, dim, eps) for x in views.broadcast_tensors(x1, x2))
    return (a * b).sum(dim)


@op("F.scaled_dot_product_attention")
def attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Optional = None,
    dropout_p: Any = 0.0,
    is_causal: bool = False,
    *,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Array:
    if dropout_p != 0:
        raise unsupported("attention with dropout")
    if enable_gqa:
        key, value = (x.repeat_interleave(query.sizes[-3] // x.sizes[-3], -3) for x in (key, value))
    if scale is None:
        width = query.sizes[-1]
        scale = width.data**-0.5 if width.op == "const" else scalar(Value(width)).rsqrt()
    scores = matmul(query, key.mT()) * scale
    if is_causal:
        if not isinstance(scale, int | float) or scale <= 0:
            # Torch's fused kernels mask before they scale, which gives NaN; its plain one does not.
            scores = where(lift(scale).gt(0), scores, scalar(values.garbage(Sort.REAL)))
        visible = factories.full(scores.sizes[-2:], True).tril()
        scores = where(visible, scores, -math.inf)
    if attn_mask is None:
        return matmul(scores.softmax(-1), value)
    boolean = attn_mask.kind is Sort.BOOL
    scores = where(attn_mask, scores, -math.inf) if boolean else scores + attn_mask
    # Unlike softmax, this gives zeros where a query sees no key.
    return matmul(where(scores.exp().sum(-1, True).gt(0), scores.softmax(-1), 0), value)


def _each(given: Any, count: int) -> Index:
    sizes = sizes_of(given)
    if len(sizes) not in (1, count):
        raise invalid(f"expected one number, or {count}")
    return sizes * (count // len(sizes))


def _windows(
    x: Array, kernel: Index, stride: Any, padding: Any, dilation: Any, fill: Any, beyond: Any = None
) -> Array:
    """Windows over the last dims, padded with `fill`: [..., *positions, *kernel].

    Given `beyond`, a last window that overhangs the padding is kept, and holds that there.
    """
    count = len(kernel)
    steps, gaps, first = _each(stride, count), _each(dilation, count), x.rank - count
    overhangs = []
    for n, size in enumerate(kernel):
        if padding == "same":
            reach = gaps[n] * (size - 1)
            before, after = reach // 2, reach - reach // 2
        else:
            before = after = _each(0 if padding == "valid" else padding, count)[n]
        x = copies.pad_constant(x, first + n, before, after, fill)
        overhangs.append(ints.minimum(steps[n] - 1, gaps[n] * (size - 1) - after))
    for n, size in enumerate(kernel):
        if beyond is not None:
            x = copies.pad_constant(x, first + n, ints.ZERO, overhangs[n], beyond)
        x = views.windows(x, first + n, size, steps[n], gaps[n])
    return x


def _conv(
    count: int,
    input: Array,
    weight: Array,
    bias: Optional = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Array:
    if input.rank == count + 1:
        batch = _conv(count, input.unsqueeze(0), weight, bias, stride, padding, dilation, groups)
        return batch.select(0, 0)
    if not input.rank == weight.rank == count + 2:
        raise invalid(f"conv{count}d needs an input and a weight with {count + 2} dims")
    outputs, each, parts = *weight.sizes[:2], size_of(groups)
    fits = logic.all_of(logic.eq(input.sizes[1], each * parts), logic.eq(outputs % parts, 0))
    require(fits, "the channels of the input and the weight do not fit")
    x = _windows(input, weight.sizes[2:], stride, padding, dilation, 0).unflatten(1, (parts, each))
    w = weight.unflatten(0, (parts, outputs // parts))
    at, taps = "xyz"[:count], "ijk"[:count]
    result = contract((w, x), (f"goc{taps}", f"bgc{at}{taps}"), f"bgo{at}").flatten(1, 2)
    return _affine(result, None, *_by_channel(result, bias))


def _conv_transpose(
    count: int,
    input: Array,
    weight: Array,
    bias: Optional = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Array:
    """A convolution, with the taps reversed, of the input spread out by zeros."""
    if not input.rank == weight.rank == count + 2:
        raise unsupported(f"conv_transpose{count}d of tensors without {count + 2} dims")
    options = (_each(x, count) for x in (stride, padding, output_padding, dilation))
    for axis, (step, cut, extra, gap) in enumerate(zip(*options, strict=True), 2):
        spread = copies.pad_constant(input.unsqueeze(axis + 1), axis + 1, ints.ZERO, step - 1)
        edge = gap * (weight.sizes[axis] - 1) - cut
        input = copies.pad_constant(
            spread.flatten(axis, axis + 1), axis, edge, edge + extra - step + 1
        )
    taps = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    return _conv(count, input, taps.flip(list(range(2, count + 2))), bias, 1, 0, dilation, groups)


@op("F.unfold")
def unfold(
    input: Array, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Array:
    x = _windows(input, _each(kernel_size, 2), stride, padding, dilation, 0)
    return x.flatten(-2).flatten(-3, -2).transpose(-1, -2).flatten(-3, -2)


@op("F.pixel_shuffle")
def pixel_shuffle(input: Array, upscale_factor: Any) -> Array:
    x = input.unflatten(-3, (-1, upscale_factor, upscale_factor))
    return x.movedim(-3, -1).transpose(-4, -3).flatten(-2).flatten(-3, -2)


@op("F.pixel_unshuffle")
def pixel_unshuffle(input: Array, downscale_factor: Any) -> Array:
    x = input.unflatten(-2, (-1, downscale_factor)).unflatten(-1, (-1, downscale_factor))
    return x.transpose(-4, -3).movedim(-1, -3).flatten(-5, -3)


@op("F.interpolate")
def interpolate(
    input: Array,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: None = None,
    recompute_scale_factor: Any = None,
    antialias: bool = False,
) -> Array:
    """Other sizes and modes choose their entries in floating point."""
    whole = isinstance(scale_factor, float) and scale_factor.is_integer()
    given = int(scale_factor) if whole else scale_factor
    fractional = (
        isinstance(given, float) or isinstance(given, tuple | list) and float in map(type, given)
    )
    if mode not in ("nearest", "nearest-exact") or size is not None or fractional:
        raise unsupported("interpolation other than nearest, by a whole scale_factor,")
    for axis, factor in enumerate(_each(given, input.rank - 2), 2):
        input = input.repeat_interleave(factor, axis)
    return input


def _steps(stride: Any, kernel: Index) -> Any:
    return kernel if stride in (None, (), []) else stride


def _max_pool(
    count: int,
    input: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Array:
    if return_indices or input.kind is not Sort.REAL:
        raise unsupported("max pooling with return_indices or of integers")
    kernel, beyond = _each(kernel_size, count), -math.inf if ceil_mode else None
    x = _windows(input, kernel, _steps(stride, kernel), padding, dilation, -math.inf, beyond)
    return x.amax(list(range(-count, 0)))


def _average_pool(
    count: int,
    input: Array,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Any = None,
) -> Array:
    kernel, axes = _each(kernel_size, count), list(range(-count, 0))
    steps, beyond = _steps(stride, kernel), 0 if ceil_mode else None
    x = _windows(input, kernel, steps, padding, 1, 0, beyond)
    if divisor_override is not None:
        return x.sum(axes) / divisor_override
    if count_include_pad and not ceil_mode:
        return x.mean(axes)
    ones = cast(factories.full(input.sizes[-count:], 1), torch.float32)
    counted = _windows(ones, kernel, steps, padding, 1, int(count_include_pad), beyond)
    return x.sum(axes) / counted.sum(axes)


def _adaptive_pool(
    how: str, count: int, input: Array, output_size: Any, return_indices: bool = False
) -> Array:
    if return_indices:
        raise unsupported("max pooling with return_indices")
    for axis, size in enumerate(_each(output_size, count), -count):
        if not session.same(input.sizes[axis] % size, ints.ZERO):
            raise unsupported("adaptive pooling to a size that does not divide the input's")
        input = getattr(input.unflatten(axis, (size, -1)), how)(axis)
    return input


for _count in (1, 2, 3):
    op(f"F.conv{_count}d")(partial(_conv, _count))
    op(f"F.max_pool{_count}d")(partial(_max_pool, _count))
    op(f"F.avg_pool{_count}d")(partial(_average_pool, _count))
    op(f"F.adaptive_avg_pool{_count}d")(partial(_adaptive_pool, "mean", _count))
    op(f"F.adaptive_max_pool{_count}d")(partial(_adaptive_pool, "amax", _count))
    op(f"F.conv_transpose{_count}d")(partial(_conv_transpose, _count))
