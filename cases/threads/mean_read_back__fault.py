# expect: FAILED RACE
# why: thread 0 stores the mean, and every warp loads it
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/mean_read_back__fault@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]", "mean": "fp32[M]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def ref(x):
    return x - x.mean(1, True), x.mean(1)


@tfe.implements("threads/mean_read_back__fault@1.0:ref", grid=("M",), bind={"BLOCK": 4096})
@triton.jit
def kernel(X, Y, Mean, N, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * N + c, mask=c < N, other=0.0)
    tl.store(Mean + row, tl.sum(x) / N)
    tl.store(Y + row * N + c, x - tl.load(Mean + row), mask=c < N)
