"""Launchers whose addresses come from tensors."""

import torch
import triton
import triton.language as tl


@triton.jit
def pick_kernel(Scores, Labels, Picked, V):
    t = tl.program_id(0).to(tl.int64)
    label = tl.load(Labels + t)
    tl.store(Picked + t, tl.load(Scores + t * V + label, label != -100, other=0.0))


def pick(scores, labels):
    picked = scores.new_empty(len(labels))
    pick_kernel[(len(labels),)](scores, labels, picked, scores.shape[1])
    return picked


@triton.jit
def keep_kernel(X, Pool, Slots, D: tl.constexpr):
    t, at = tl.program_id(0).to(tl.int64), tl.arange(0, D)
    tl.store(Pool + tl.load(Slots + t).to(tl.int64) * D + at, tl.load(X + t * D + at))


def keep(x, pool, slots):
    keep_kernel[(len(x),)](x, pool, slots, x.shape[1])


@triton.jit
def number_kernel(X, Y, Starts, D: tl.constexpr):
    position, b = tl.program_id(0), tl.program_id(1)
    token = tl.load(Starts + b).to(tl.int64) + position
    if token < tl.load(Starts + b + 1):
        at = token * D + tl.arange(0, D)
        tl.store(Y + at, tl.load(X + at) + position)


def number(x, cu_seqlens, longest):
    y = torch.empty_like(x)
    number_kernel[(longest, len(cu_seqlens) - 1)](x, y, cu_seqlens, x.shape[1])
    return y


@triton.jit
def last_kernel(Cache, Table, Lengths, Y, width, PAGE: tl.constexpr):
    b = tl.program_id(0).to(tl.int64)
    last = tl.load(Lengths + b) - 1
    page = tl.load(Table + b * width + last // PAGE).to(tl.int64)
    tl.store(Y + b, tl.load(Cache + page * PAGE + last % PAGE))


def last(cache, table, lengths):
    y = cache.new_empty(len(lengths))
    last_kernel[(len(lengths),)](cache, table, lengths, y, table.shape[1], cache.shape[1])
    return y
