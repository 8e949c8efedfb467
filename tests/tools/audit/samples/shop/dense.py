"""Launchers of dense tensors. Those named `*_with_*` have a fault."""

import torch
import triton
import triton.language as tl


@triton.jit
def scale_kernel(X, W, Y, step, n, BLOCK: tl.constexpr):
    row, at = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + row * step + at, at < n) * tl.load(W + at, at < n)
    tl.store(Y + row * n + at, x, at < n)


def scale(x, w):
    y, (m, n) = x.new_empty(x.shape), x.shape
    scale_kernel[(m, triton.cdiv(n, 128))](x, w, y, x.stride(0), n, 128)
    return y


@triton.jit
def narrow_kernel(X, Y, n, BLOCK: tl.constexpr):
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    start = tl.program_id(0) * n  # wraps
    tl.store(Y + start + at, tl.load(X + start + at, at < n), at < n)


def copy_with_a_wrap(x):
    y = torch.empty_like(x)
    narrow_kernel[(x.shape[0], triton.cdiv(x.shape[1], 128))](x, y, x.shape[1], 128)
    return y


def twice_with_a_wrap(x):
    return 2 * copy_with_a_wrap(x)


@triton.jit
def bias_kernel(X, B, Y, n, BLOCK: tl.constexpr):
    row, at = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    bias = tl.load(B + at)  # no mask
    tl.store(Y + row * n + at, tl.load(X + row * n + at, at < n) + bias, at < n)


def bias_with_no_mask(x, bias):
    y = torch.empty_like(x)
    bias_kernel[(x.shape[0], triton.cdiv(x.shape[1], 128))](x, bias, y, x.shape[1], 128)
    return y


@triton.jit
def shift_kernel(X):
    at = tl.program_id(0).to(tl.int64)
    tl.store(X + at, tl.load(X + at + 1))  # races


def shift_with_a_race(x):
    shift_kernel[(len(x) - 1,)](x)


@triton.jit
def dequantise_kernel(Q, S, Y, n, GROUP: tl.constexpr):
    row, group = tl.program_id(0).to(tl.int64), tl.program_id(1)
    at = row * n + group * GROUP + tl.arange(0, GROUP)
    tl.store(Y + at, tl.load(Q + at) * tl.load(S + row * (n // GROUP) + group))


def dequantise(q, scales):
    y = scales.new_empty(q.shape)
    dequantise_kernel[(q.shape[0], q.shape[1] // 32)](q, scales, y, q.shape[1], 32)
    return y


@triton.jit
def ones_kernel(Y):
    tl.store(Y + tl.program_id(0), 1.0)


def _scratch(x):
    """Its last entry is never written, and never read."""
    y = x.new_empty(len(x) + 1)
    ones_kernel[(len(x),)](y)
    return y


def listed(x):
    return _scratch(x)[:-1].tolist()


@triton.jit
def doubled(x):
    return 2 * x


@triton.jit
def forgotten_kernel(X):
    tl.store(X, doubled(tl.load(X)))
