# expect: PROVED
# why: a kernel reaches tensors by addresses that its launcher lists or computes
import torch
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def doubles(Sources, Targets, N):
    group, i = tl.program_id(1), tl.program_id(0) * 64 + tl.arange(0, 64)
    X = tl.load(Sources + group).to(tl.pointer_type(tl.float32))
    Y = tl.load(Targets + group).to(tl.pointer_type(tl.float32))
    tl.store(Y + i, tl.load(X + i, i < N) * 2, i < N)


def table(*tensors):
    return torch.tensor([x.data_ptr() for x in tensors], device=tensors[0].device)


PAIR = tfe.matches(
    lambda a, b: (2 * a, 2 * b),
    inputs={"a": "fp32[N]", "b": "fp32[N]"},
    dims={"N": (1, 4096)},
    assume=["contiguous(a)", "contiguous(b)"],
)


@PAIR
def right(a, b):
    c, d = torch.empty_like(a), torch.empty_like(b)
    doubles[(triton.cdiv(len(a), 64), 2)](table(a, b), table(c, d), len(a))
    return c, d


@PAIR
def by_rows(a, b):
    x = torch.stack([a, b])
    y = torch.empty_like(x)
    steps = torch.arange(2, device=a.device) * (4 * len(a))
    doubles[(triton.cdiv(len(a), 64), 2)](x.data_ptr() + steps, y.data_ptr() + steps, len(a))
    return y[0], y[1]
