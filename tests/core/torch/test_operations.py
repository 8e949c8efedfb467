"""Each operation, traced once with free dims, equals torch at two shapes."""

import inspect
import math
from math import sqrt

import pytest
import torch
import torch.nn.functional as F
from spec_support import assert_trace_matches_torch, random_inputs, variant_of

import theformalera as tfe
from theformalera.claims.variant import trace as traced
from theformalera.core.torch import proxy, trace

INPUTS = {
    **dict.fromkeys(("x", "y", "z"), "fp32[M, N]"),
    **dict.fromkeys(("w", "b"), "fp32[N]"),
    **dict.fromkeys(("i", "j"), "i32[M, N]"),
    **dict.fromkeys(("q", "k", "v"), "fp32[2, 4, M, N]"),
    **dict.fromkeys(("mask", "other"), "bool[M, N]"),
    "u8": "u8[M, N]",
    "i8": "i8[M, N]",
    "ids": "i64[M]",
    "cube": "fp32[M, 6, N]",
    "signal": "fp32[2, 4, N + 6]",
    "image": "fp32[2, 4, M + 5, 2 * N + 4]",
    "taps": "fp32[6, 2, 3]",
    "patch": "fp32[6, 4, 2, 3]",
    "s": "fp32",
    "n": "i32",
}
TABLE = torch.tensor([0.5, 0.1, -2.0])
INF = math.inf


def positive(x):
    return x.abs() + 0.1


def small(x):
    return x.tanh() * 0.9


def root_of(n):
    return math.sqrt(n)


def through_views(x, y):
    out = x.clone()
    odd = out[:, 1::2]
    out[0] = y[-1]
    odd.mul_(2)
    out.T[0] += 1
    out[..., -1:].zero_()
    return out + odd.sum()


def snapshots(x):
    out = x * 1
    before, alias = out + 1, out
    out -= 3
    out.exp_().clamp_(max=0.1)
    F.relu(before, inplace=True)
    return before * alias


def assembled(x, y, N):
    out = torch.empty(x.shape[0], 2 * N)
    out[:, :N], out[:, N:] = x, y[:1]
    out[out > 1] = -1.0
    out.diagonal().fill_(7)
    out[1:].unsqueeze(0).copy_(out[:-1].clone())
    return out


def placed(x, ids, M, N):
    out = x.float()
    out[torch.arange(M), ids % N] = x.sum(-1)
    out[:, ids % N] = 5.0
    return out


def branching(x, N, s):
    assert isinstance(x, torch.Tensor) and isinstance(N, int) and isinstance(s, float)
    with torch.no_grad():
        return x * 2 if N >= 1 and x.ndim == 2 and x.is_floating_point() else x


def linear_scan(x, y):
    final, ys = tfe.scan(lambda h, a, b: (h * a.sigmoid() + b, h * 2), x[:, 0], (x, y), dim=1)
    return ys + final[:, None]


def limited_scan(cube, ids):
    def step(h, a):
        h = h + a * h.mean(-1, keepdim=True).tanh()
        return h, (h, h.sum(-1))

    final, (ys, sums) = tfe.scan(step, cube[:, 1], (cube,), dim=1, lengths=ids % 6 + 1)
    return ys + sums[..., None] + final[:, None]


def scan_across_rows(cube, ids):
    step = lambda h, a: (a + h.flip(0) / 2, h)  # noqa: E731
    final, ys = tfe.scan(step, cube[:, 0], cube, dim=1, lengths=ids % 6 + 1)
    return ys + final[:, None]


def mutual_scan(x):
    def step(state, a):
        p, q = state
        return (q * 0.5 + a, p - q), p * q

    (p, q), ys = tfe.scan(step, (x[0], x[-1]), (x,), dim=0)
    return ys + p + 2 * q


def layered_scan(cube):
    def step(state, a):
        total, weights = state
        weights = weights + a.exp().sum(-1)
        return (total + a / (1 + weights[:, None].abs()), weights), None

    return tfe.scan(step, (cube[:, 0], cube[:, 0, 0].exp()), (cube,), dim=1)[0][0]


def nested_scan(cube):
    def outer(h, a):
        inner, _ = tfe.scan(lambda g, c: (g * 0.5 + c * h, None), h, (a,), dim=1)
        return inner.tanh(), inner

    return tfe.scan(outer, cube[:, 0, 0], (cube.mT,), dim=1)[1]


UNARY = "exp exp2 expm1 erf erfc sin cos tan sinh cosh tanh atan asinh sigmoid neg abs sign"
UNARY += " floor ceil round trunc frac square reciprocal relu positive clone detach"
ACTIVATIONS = "relu relu6 silu gelu mish elu selu celu leaky_relu softplus softsign logsigmoid"
ACTIVATIONS += " hardtanh hardsigmoid hardswish hardshrink softshrink tanhshrink"
BINARY = "add sub mul div maximum minimum floor_divide remainder fmod logaddexp hypot"
BINARY += " lt le gt ge eq ne logical_and logical_or logical_xor"
INTEGER = "add sub mul maximum minimum bitwise_and bitwise_or bitwise_xor lt eq"
REDUCTIONS = "sum mean prod amax amin argmax argmin var std norm count_nonzero"
RUNNING = "cumsum cumprod logcumsumexp softmax log_softmax"
LOSSES = "mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy_with_logits"


def family(names, make):
    return [pytest.param(make(name), id=name) for name in names.split()]


CASES = [
    *family(UNARY, lambda f: lambda x: getattr(torch, f)(3 * x) + getattr(x, f)()),
    *family(
        "log log2 log10 log1p sqrt rsqrt lgamma", lambda f: lambda x: getattr(positive(x), f)()
    ),
    *family("asin acos atanh", lambda f: lambda x: getattr(torch, f)(small(x))),
    *family("abs sign neg floor square relu", lambda f: lambda i8: getattr(torch, f)(i8)),
    *family(ACTIVATIONS, lambda f: lambda x: getattr(F, f)(3 * x)),
    *family(BINARY, lambda f: lambda x, w: getattr(torch, f)(x, w)),
    *family(INTEGER, lambda f: lambda u8, i8: getattr(torch, f)(u8, i8) + getattr(u8, f)(u8 // 3)),
    *family(REDUCTIONS, lambda f: lambda cube: getattr(torch, f)(cube, dim=1) + getattr(cube, f)()),
    *family(RUNNING, lambda f: lambda x: getattr(torch, f)(x, 0) + getattr(x, f)(dim=-1)),
    *family(
        LOSSES, lambda f: lambda x, y: getattr(F, f)(x, y, reduction="none") + getattr(F, f)(y, x)
    ),
    lambda x, y: (1 - x) * (2 / positive(y)) ** 1.5 + 2**x - x**3 + positive(x) ** y + (-x) % 0.7,
    lambda x, y: torch.add(x, y, alpha=2).sub(y, alpha=0.5).div(3, rounding_mode="trunc"),
    lambda x, y, z: x.lerp(y, 0.3) + x.addcmul(y, z, value=2) + x.addcdiv(y, z),
    lambda x: (positive(x) + 1).acosh() + x.sigmoid().logit() + torch.special.ndtr(x),
    lambda x, y: torch.xlogy(x.relu(), positive(y) * (x > 0)),
    lambda x: (2 * x).round().div(2).round(),
    lambda x, s: x.clamp(-0.5, s) + x.clamp_min(0) + torch.clip(x, max=s) + x.clamp(1, -INF).exp(),
    lambda x, y, mask: torch.where(mask, x, 2.0) + x.where(x > y, y) + x.masked_fill(~mask, 3),
    lambda x, mask: x.masked_fill(mask, -INF),
    lambda x, mask: x.masked_fill(mask, -INF).softmax(-1),
    lambda x, mask: x.masked_fill(mask, -INF).amax(-1),
    lambda x, mask: x.masked_fill(mask, -INF).argmax(-1),
    lambda x, mask: (m := x.masked_fill(mask, -INF)).isinf() * 1 + m.isfinite() * 2 + m.isnan() * 4,
    lambda x, mask: x.masked_fill(mask, -INF).isneginf(),
    lambda x: x.log() + x.sqrt(),
    lambda x: F.gelu(x, approximate="tanh") + F.softplus(x, 2, 1) + F.threshold(x, 0.1, 4),
    lambda x, w, s: F.prelu(x, w) + F.leaky_relu(x, s) + F.dropout(x, training=False),
    lambda x: torch.nn.GELU()(x) + torch.nn.Softmax(dim=-1)(x),
    lambda cube: F.glu(cube, 1) + F.glu(cube, -2),
    # Integers
    lambda i, j: (
        i // 4 + i % -3 + torch.fmod(i, 4) + i.div(-2, rounding_mode="trunc") + i // (j + 10)
    ),
    lambda i: i**2,
    lambda i, j: i / 4 + i * 0.5 + 2 ** j.abs(),
    lambda i, j: (i & 6) + (i | j) + (i ^ -3) + ~i + (i << 2) + (i >> j.abs()) + (1 << j.abs()),
    lambda u8: (u8 - 8) * 1.0 + (u8 << 3) + ~u8 + -u8 + (u8 == -1),
    lambda u8, i8: u8.to(torch.int8) * 1.0 + i8.byte() + u8.sum(-1, keepdim=True) + u8.long() * 300,
    lambda u8: u8 + torch.tensor(300) + u8.any(-1, keepdim=True) * 255,
    lambda x: (x * 50).round().clamp(-127, 127).to(torch.int8) + (x * 3).long() + x.bool(),
    lambda mask, other: (
        (mask & other) | (mask ^ other).logical_not() | (mask + other) * (mask > other)
    ),
    lambda mask: mask.any(0) * 1 + mask.all() + mask.sum(0) + mask.amax(0) + mask.cumsum(1),
    lambda i: i.amax(0) + i.min() + i.argmax(0) + i.argmin(-1, keepdim=True) + i.cumsum(0),
    lambda x, y: x.half().to(y.dtype).type_as(y).to("cpu", torch.bfloat16).contiguous().double(),
    lambda i: i.short().int().char().type(torch.float32).bfloat16().cpu(),
    # Reductions
    lambda x: x.max(-1).values + x.min(dim=1)[0] + torch.max(x, 1).indices + x.max(),
    lambda x, y: torch.max(x, y) + x.min(y) + x.sum(axis=0, keepdims=True) + x.argmax(keepdim=True),
    lambda cube: cube.sum((0, 2)) + cube.mean([-1, 0]) + cube.amax((2, 0)) + cube.logsumexp((0, 2)),
    lambda cube: cube.var(1, unbiased=False) + cube.std(1, correction=2) + cube.var(False),
    lambda cube: sum(torch.var_mean(cube, 1)) + sum(torch.std_mean(cube, 1, correction=0)),
    lambda x: x.norm(1, -1) + x.norm(p=INF, dim=1) + torch.linalg.vector_norm(x, 3, 1),
    lambda x: torch.linalg.norm(x, dim=0) + torch.linalg.norm(x) + F.normalize(x),
    lambda x, y: F.cosine_similarity(x, y) + torch.linalg.vecdot(x, y),
    lambda x, w, b, N: F.layer_norm(x, (N,), w, b) + F.rms_norm(x, [N], w, 1e-3),
    lambda x: F.layer_norm(x, x.shape, eps=0.1) + F.softmax(x, 0) + F.log_softmax(x, dim=1),
    lambda signal: F.group_norm(signal, 2, signal[0, :, 0], signal[1, :, 0]),
    lambda signal: F.batch_norm(signal, None, None, signal[0, :, 0], training=True),
    lambda x, w, b: F.batch_norm(x, w, positive(b), b, w),
    # Products
    lambda x, y, w: x @ y.T @ x + (x @ w)[:, None] + w @ x.t() @ y + w.dot(w) + x.mv(w).outer(w),
    lambda q, k, x: q @ k.mT @ x + torch.matmul(x, k[0].transpose(1, 2)) @ q[:, :1],
    lambda q, k: torch.bmm(q[0], k[1].mT) + torch.baddbmm(q[0, :, :, :1], q[1], k[0].mT, beta=2),
    lambda x, y, w: torch.addmm(w, x.T, y, alpha=3) + w.addmv(x.T.mm(y), w) + (x.T @ y).trace(),
    lambda x, y, i: F.linear(x, y, x[:, 0]) + i @ i.T,
    lambda q, k: torch.einsum("...md,...nd->...mn", q, k[0]),
    lambda x, y, w: torch.einsum("ij, kj, j", x, y, w) + torch.einsum("ii", [x @ y.T]),
    lambda q, x: torch.einsum("...ij,ij->j", q, x[:1]),
    lambda q, k, v: F.scaled_dot_product_attention(q, k, v),
    lambda q, k, v, s: F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=s),
    lambda q, k, v: F.scaled_dot_product_attention(q, k[:, :2], v[:, 2:], enable_gqa=True),
    lambda q, k, v, mask: F.scaled_dot_product_attention(q.mT, k.mT, v.mT, mask[0, :, None]),
    lambda q, k, v, x: F.scaled_dot_product_attention(q, k, v, attn_mask=x @ x.T),
    # Views and copies
    lambda cube: cube[-1, 1:5:2, None, ::3] + cube[0, -2:, None, :1],
    lambda cube: cube[..., 1:100, -2:],
    lambda x, n: x[:, n:].sum(1) + x[:, -n:].sum(1) + x[:, ::n].sum(1) + x[:, 3:2].sum(1),
    lambda cube: cube.permute(2, 0, 1).movedim(0, -1).swapaxes(0, 1).narrow(0, -4, 2).select(1, -1),
    lambda cube, M, N: cube.reshape(M, 2, 3, N).flatten(2).view(-1, 3 * N).unflatten(1, (N, -1)),
    lambda cube, M, N: (
        cube.reshape(N, 1, 6 * M).squeeze(1).view_as(cube.transpose(0, 2).flatten(1))
    ),
    lambda x, y: x.ravel().reshape_as(y.T) + x[:1, :1].squeeze().reshape(1, 1),
    lambda w, x, M: w.expand(M, -1) + w[None].expand_as(x) + torch.broadcast_tensors(w, x)[0],
    lambda cube: sum(cube.chunk(3, 1)) * cube.split(4, 1)[1] + cube.split([1, 5], dim=1)[0],
    lambda x: torch.cat([x, -x], 1).chunk(2, -1)[1] + torch.cat([x, x * 2]).split(x.size(0))[1],
    lambda cube: cube.chunk(4, 1)[2] + sum(cube.unbind(1))[:, None] + sum(cube[0])[None],
    lambda x, y, i: torch.cat([x, y[:, :1], i], dim=1),
    lambda x, y, z: torch.stack([x, y, z], 1) + torch.stack((x,), -2),
    lambda x, n: F.pad(x, (1, 2, n, 0), value=3.0)[n - 1 : n + 1] + F.pad(x, (-1, 4))[:1],
    *family("reflect replicate circular", lambda m: lambda signal: F.pad(signal, (2, 3), mode=m)),
    lambda x, n: x.roll(1, 1) + x.roll(-1, 0) + torch.roll(x, (n, -5), (0, 1)) + x.roll(2),
    lambda x: x.flip(0) + torch.flip(x, (0, 1)) + x.tril() + x.triu(1) + torch.tril(x, -1),
    lambda x, M: x.repeat(2, 1, M) + x.repeat_interleave(M, 1) + x.tile((M,)),
    lambda x: x.repeat_interleave(2),
    lambda x, w: x.diagonal(1).sum() + x.diagonal(-1).sum() + torch.diag(w) + torch.diag_embed(w),
    lambda signal: signal.unfold(2, 3, 2).sum(-1) + signal.diff().sum(-1, keepdim=True),
    # Indexing
    lambda x, i, N: x.gather(1, i.long() % N) + x.take_along_dim(i[:1].long() % N, 1),
    lambda x, ids, M: x[ids % M] + x[ids % M - M] + F.embedding(ids % M, x, padding_idx=0),
    lambda x, ids, N: x.index_select(1, ids % N) + x[:, ids % N] + x[:, [0, -1]].sum(),
    lambda q, ids, N: q[ids % 2, :, 0, ids % N] + q[0, ids % 4, :, ids % N].sum(),
    lambda q, ids, i: q[:, ids[:, None] % 4, 0, i * 0] + q[1, :, ids * 0].sum(0),
    lambda q, ids: q[0, :, ids * 0] * q[ids[0] % 2, :, ids * 0],
    lambda q, ids: q[ids % 2, ..., ids * 0] + q[None, ids % 2, ids % 4, :, 0].sum(),
    lambda ids, N: F.one_hot(ids % N, N),
    lambda x, y, ids, M: x.index_add(0, ids % M, y, alpha=2),
    lambda i, j, ids, M: i.index_add(0, ids % M, j),
    lambda x, y, i, N: x.scatter_add(1, i[:1].long() % N, y) + x.scatter(1, i.long() % N, 2.0),
    lambda x, y, M: (
        x.index_copy(0, torch.arange(M).flip(0), y) + x.index_fill(1, torch.tensor([0]), 4)
    ),
    lambda x, y, i, j, M, N: x.index_put((i % M, j % N), y, accumulate=True),
    lambda x, y: torch.zeros_like(x).scatter_(1, x.argmax(1, keepdim=True), y),
    through_views,
    snapshots,
    assembled,
    placed,
    # Convolution, pooling and losses
    lambda signal, taps: F.conv1d(signal, taps, taps[:, 0, 0], 2, 1, groups=2),
    lambda signal, taps: F.conv1d(signal[0, :2], taps[..., :2], padding="same", dilation=3),
    lambda image, patch: F.conv2d(image, patch, stride=(2, 1), padding=(0, 2), dilation=2),
    lambda image, patch: F.conv3d(image[None], patch[None, :2], padding="valid"),
    lambda signal: F.max_pool1d(signal, 3, 2, 1) + F.avg_pool1d(signal, 3, 2, 1),
    lambda image: F.max_pool2d(image, 2) + F.avg_pool2d(image, (2, 2)),
    lambda image: F.avg_pool2d(image, 3, 2, 1, count_include_pad=False),
    lambda image: F.adaptive_avg_pool2d(image, (1, 2)),
    lambda x, ids, N: F.cross_entropy(x, ids % N) + F.nll_loss(x, ids % N, reduction="none"),
    lambda x, w, ids, N: F.cross_entropy(
        x, ids % (N + 1) - 1, positive(w), ignore_index=-1, reduction="sum"
    ),
    lambda x, w, ids, N: F.cross_entropy(x, ids % N, positive(w), label_smoothing=0.1),
    lambda cube, i: F.cross_entropy(cube, i.long() % 6, reduction="none"),
    lambda x, y, w: F.cross_entropy(x, y.softmax(1), positive(w), label_smoothing=0.2),
    lambda x, y: (
        F.kl_div(x, y.relu(), reduction="batchmean")
        + F.kl_div(x, y, reduction="sum", log_target=True)
    ),
    lambda x, y, w: F.binary_cross_entropy(x.sigmoid(), y.sigmoid(), w),
    lambda x, y, w: F.binary_cross_entropy_with_logits(x, y, pos_weight=w),
    lambda x, y: F.smooth_l1_loss(x, y, beta=0.0) + F.huber_loss(x, y, delta=0.4),
    lambda x, y: F.soft_margin_loss(x, y) + F.margin_ranking_loss(x, y, y.sign(), margin=0.5),
    lambda signal: F.max_pool1d(signal, 3, 2, ceil_mode=True),
    lambda signal: F.max_pool1d(signal, 2, 3, 1, 2, ceil_mode=True),
    lambda signal: F.avg_pool1d(signal, 2, 4, 1, ceil_mode=True),
    lambda image: F.avg_pool2d(image, 3, 2, 1, True, False) + F.avg_pool2d(image, 3, 2, 1, True),
    lambda image: F.avg_pool2d(image, 2, divisor_override=3),
    lambda image: F.adaptive_max_pool2d(image, (1, 2)),
    lambda signal, taps: F.conv_transpose1d(signal, taps[:4], taps[:4, 0, 0], 3, 1, 2, 2, 2),
    lambda image, patch: F.conv_transpose2d(image, patch[:4], stride=(1, 2), padding=(2, 0)),
    lambda image: F.unfold(image, (2, 3), 1, 1, (1, 2)),
    lambda image: F.pixel_shuffle(image, 2),
    lambda image: F.pixel_unshuffle(F.interpolate(image, scale_factor=(2, 4)).cumsum(-1), 2),
    lambda signal: F.interpolate(signal, scale_factor=3.0),
    lambda image, taps: F.instance_norm(image, weight=taps[:4, 0, 0], bias=taps[:4, 1, 0]),
    # Rarer operations
    lambda x, mask: x.masked_fill(mask, -INF).softmax(-1).nan_to_num(),
    lambda x, y: torch.where((p := x.relu() / x.relu().sum(0)).isnan(), y, p),
    lambda x, mask: torch.nan_to_num(x.masked_fill(mask, INF) * x.sign()[0, 0].abs(), 0, 2.0),
    lambda x, mask: x.masked_fill(mask, -INF).nan_to_num(neginf=-3) + x.isposinf(),
    lambda x, y: x.fmax(y) - y.fmin(x) + x.copysign(y) + torch.logaddexp2(x, y) + torch.rsub(x, y),
    lambda x, y: x.deg2rad() + y.rad2deg() + x.relu().heaviside(y) + x.relu().sinc(),
    lambda x, y: torch.special.xlog1py(x, y.abs()) + torch.special.entr(x.relu()),
    lambda x: torch.special.log_ndtr(x) + x.logit(0.125) + x.abs().float_power(1.5),
    lambda x: x.round(decimals=1) + F.softmin(x, 1) + x.to(torch.float64, copy=True),
    lambda x, i: x.cummax(1).values + i.cummin(0)[0] + i.cummax(1).indices + x.cummin(0).indices,
    lambda x, y: x.aminmax(dim=0).max - torch.aminmax(y)[0] + x.dist(y, 1),
    lambda x, y: torch.cdist(x, y, 1) + F.pairwise_distance(x, y) + torch.inner(x, y),
    lambda x, cube: torch.tensordot(cube, x, ([2, 0], [1, 0])),
    lambda x, y, w: (
        torch.tensordot(x, y.T, 1) + w.vdot(w) + torch.linalg.multi_dot([x, y.T, x, x.T])
    ),
    lambda x, w, q: x.addr(x[:, 0], w, alpha=2) + x.addbmm(q[0] @ q[1].mT, q[0], beta=3),
    lambda x, taps: torch.kron(x, taps[0]),
    lambda x, y, q: F.bilinear(x.T, y.T[:, :1].expand(-1, x.shape[1]), q[0], q[0, :, 0, 0]),
    lambda x, w: torch.hstack([torch.vstack([x.fliplr(), w]), torch.vstack([w, x.flipud()])]),
    lambda w, s: torch.atleast_2d(torch.hstack([w, torch.atleast_1d(w.sum()), w[0]])),
    lambda x, y: x.diff(2, 0, y[:1], y),
    lambda x, y, i, N: x.scatter_reduce(1, i.long() % N, y, "amax"),
    lambda x, y, i, N: x.scatter_reduce(1, i.long() % N, y, "amin", include_self=False),
    lambda x, y, i, N: x.scatter_reduce(1, i.long() % N, y, "mean", include_self=False),
    lambda x, y, ids, M: x.index_reduce(0, ids % M, y, "mean") + x.take(ids % M)[:, None],
    lambda x, ids: torch.bincount(ids % 4, minlength=4) + (ids % 3).bincount(x[:, 0], 4),
    lambda i, j: torch.searchsorted(i.abs().cumsum(1), j.long(), side="right"),
    lambda x, w: torch.bucketize(x, w.abs().cumsum(0)),
    # New tensors, and Python's own numbers
    lambda x, M, N: (
        torch.arange(N) + torch.arange(M, 0, -1)[:, None] + torch.arange(1, 3 * N, 3) * x
    ),
    lambda M, N, s: torch.zeros(M, N) + torch.ones((N,)) + torch.full((M, 1), s) + torch.eye(M, N),
    lambda x, i: (
        x.new_ones(x.shape) + torch.full_like(i, 2.7) + torch.ones_like(x) + x.new_full((1,), 3)
    ),
    lambda x, N: torch.linspace(-1, 2, N, device=x.device) + x.new_zeros(N) + x.new_tensor([4]),
    lambda M, N: sum(torch.meshgrid(torch.arange(M), torch.arange(N) * 2, indexing="ij")),
    lambda x, ids: x * TABLE[ids % 3, None].round() + torch.tensor([[1.5, 2], [3, 4]])[ids % 2, :1],
    lambda x, N: 10000 ** (-torch.arange(0, N, dtype=torch.float32) / N) * x,
    lambda x, M, N: x * N**-0.5 + 1 / N + math.sqrt(M) + sqrt(N) + root_of(N) + math.log(N, 2),
    lambda x, M, N: x * float(N) + min(M, N, 4) + max(N, 2) + len(x) + x.numel() + N // 2 % M,
    lambda x, N, s: x * int(s * N) + math.ceil(N / 2) + abs(-s) + (N > 2) + x.sum().item(),
    branching,
    linear_scan,
    limited_scan,
    scan_across_rows,
    mutual_scan,
    layered_scan,
    nested_scan,
]


def node_of(function, shapes):

    names = inspect.signature(function).parameters
    spec, dims = tfe.Spec("test/operations@1.0"), {"M": (1, 9), "N": (1, 9)}
    inputs = {name: INPUTS[name] for name in names if name in INPUTS}
    spec.node("case", inputs=inputs, outputs={"out": shapes}, dims=dims)(function)
    return spec.nodes[0]


def traced_type(function):
    """The output's type, from the shape that the tracer itself finds."""
    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trace, "_output", lambda x, *_: found.append(proxy.unwrapped(x)))
        traced(variant_of(node_of(function, "fp32[]")))
    kind = "fp32" if found[0].dtype.is_floating_point else "i64"
    return f"{kind}[{', '.join(map(repr, found[0].sizes))}]"


@pytest.mark.filterwarnings("ignore:Using padding", "ignore:index_reduce")
@pytest.mark.parametrize("function", CASES, ids=lambda f: f"line-{f.__code__.co_firstlineno}")
def test_the_trace_equals_torch(function):
    node = node_of(function, traced_type(function))
    for dims in ({"M": 3, "N": 5}, {"M": 4, "N": 2}, {"M": 1, "N": 1}):
        assert_trace_matches_torch(node, random_inputs(node, dims), dims)
