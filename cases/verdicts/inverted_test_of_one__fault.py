# expect: FAILED UNDEFINED|MISMATCH
# why: Triton makes N = 1 a constexpr, and Python's ~True is -2, which is true
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/inverted_test_of_one@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 1024), "N": (1, 1024)},
)
def ref(x, N):
    return torch.where(torch.full((1,), N) > 1, x.sum(1) / (N - 1), 0.0)


@tfe.implements("sound/inverted_test_of_one@1.0:ref", grid=("M",))
@triton.jit
def kernel(X, Y, N):
    row, cols = tl.program_id(0), tl.arange(0, 1024)
    total = tl.sum(tl.load(X + row * N + cols, cols < N, 0.0))
    tl.store(Y + row, tl.where(~(N == 1), total / (N - 1), 0.0))
