# expect: FAILED RACE
# why: pipelining fetches Y two steps ahead, before the earlier steps have stored it
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/pipelined_sum_in_memory@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, T, 1024]"},
    outputs={"y": "fp32[M, 1024]"},
    dims={"M": (1, 1024), "T": (1, 1024)},
)
def ref(x):
    return x.sum(1)


@tfe.implements("sound/pipelined_sum_in_memory@1.0:ref", grid=("M",), assume=["zeros(Y)"])
@triton.jit
def kernel(X, Y, T):
    row, c = tl.program_id(0), tl.arange(0, 1024)
    for t in tl.range(0, T, num_stages=3):
        total = tl.load(Y + row * 1024 + c) + tl.load(X + (row * T + t) * 1024 + c)
        tl.store(Y + row * 1024 + c, total)
