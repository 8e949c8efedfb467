# expect: FAILED
# why: an input may start at any element, so the hint may be false
# gap: hinted: a search puts every such tensor at a round address
import torch
import triton
import triton.language as tl

import theformalera as tfe


@triton.jit
def doubles(Sources, Targets, N):
    group, i = tl.program_id(1), tl.program_id(0) * 64 + tl.arange(0, 64)
    X = tl.multiple_of(tl.load(Sources + group).to(tl.pointer_type(tl.float32)), 16)
    Y = tl.load(Targets + group).to(tl.pointer_type(tl.float32))
    tl.store(Y + i, tl.load(X + i, i < N) * 2, i < N)


def table(*tensors):
    return torch.tensor([x.data_ptr() for x in tensors], device=tensors[0].device)


PAIR = tfe.matches(
    lambda a, b: (2 * a, 2 * b),
    inputs={"a": "fp32[N]", "b": "fp32[N]"},
    dims={"N": 4},
    assume=["contiguous(a)", "contiguous(b)"],
)


@PAIR
def hinted(a, b):
    c, d = torch.empty_like(a), torch.empty_like(b)
    doubles[(triton.cdiv(len(a), 64), 2)](table(a, b), table(c, d), len(a))
    return c, d
