# expect: FAILED MISMATCH
# why: the loop may start inside the first range
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/two_ranges_overlap@1.0")


@spec.node(
    "two_ranges",
    inputs={"x": "fp32[N]", "W": "i32"},
    outputs={"y": "fp32[1]"},
    dims={"N": (1, 8192)},
    requires=["1 <= W <= 4096"],
)
def two_ranges_spec(x, W, N):
    n = torch.arange(N)
    return torch.where((n < 4) | (n >= N - W), x, 0.0).sum(0, keepdim=True)


@tfe.implements("traps/two_ranges_overlap@1.0:two_ranges", grid=(1,))
@triton.jit
def two_ranges(x, y, W, N):
    t0 = tl.arange(0, 4)
    acc = tl.sum(tl.load(x + t0, mask=t0 < N, other=0.0), 0)
    for i in range(tl.maximum(3, N - W), N, 32):
        t = i + tl.arange(0, 32)
        acc += tl.sum(tl.load(x + t, mask=t < N, other=0.0), 0)
    tl.store(y, acc)
