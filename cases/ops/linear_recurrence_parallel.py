# expect: PROVED
# why: composing affine maps is associative, so a parallel scan equals the sequential one
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/linear-recurrence-parallel-57cf@1.0")


@spec.node(
    "recurrence",
    inputs={"decay": "fp32[M, T]", "x": "fp32[M, T]"},
    outputs={"y": "fp32[M, T]"},
    dims={"M": (1, 2**20), "T": (1, 4096)},
    requires=["0 <= decay <= 1"],
)
def recurrence(decay, x):
    def step(h, decay_t, x_t):
        h = decay_t * h + x_t
        return h, h

    return tfe.scan(step, torch.zeros_like(x[:, 0]), (decay, x), dim=1)[1]


@triton.jit
def compose(a_left, b_left, a_right, b_right):
    return a_left * a_right, b_left * a_right + b_right


@tfe.implements(
    "ops/linear-recurrence-parallel-57cf@1.0:recurrence",
    grid=("M",),
    bind={"BLOCK": "next_power_of_2(T)"},
)
@triton.jit
def recurrence_parallel_kernel(Decay, X, Y, T, BLOCK: tl.constexpr):
    steps = tl.arange(0, BLOCK)
    offs = tl.program_id(0).to(tl.int64) * T + steps
    decay = tl.load(Decay + offs, mask=steps < T, other=1.0)
    x = tl.load(X + offs, mask=steps < T, other=0.0)
    _, y = tl.associative_scan((decay, x), 0, compose)
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=steps < T)
