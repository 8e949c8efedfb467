# expect: PROVED
# why: the autotuner gives a config that fails tl.static_assert an infinite time and runs the other
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("outside/static-assert@1.0")


@spec.node(
    "row_sum", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M]"}, dims={"M": (1, 1024), "N": 512}
)
def row_sum(x):
    return x.sum(1)


@tfe.implements("outside/static-assert@1.0:row_sum", grid=("M",), assume=["contiguous(X)"])
@triton.autotune([triton.Config({"BLOCK": b}) for b in (256, 1024)], key=["N"])
@triton.jit
def kernel(X, Y, N: tl.constexpr, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK >= N)
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(Y + row, tl.sum(tl.load(X + row * N + cols, mask=cols < N, other=0.0)))
