# expect: PROVED
# why: each thread stores the lanes that it loaded
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/softmax_in_place@1.0")


@spec.node(
    "ref",
    inputs={"x": "bf16[M, N]"},
    outputs={"y": "bf16[M, N]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def ref(x):
    return x.softmax(1)


@tfe.implements(
    "threads/softmax_in_place@1.0:ref",
    grid=("M",),
    bind={"X": "x -> y", "BLOCK": "next_power_of_2(N)"},
)
@triton.jit
def kernel(X, stride, N, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    p = X + tl.program_id(0).to(tl.int64) * stride + c
    x = tl.load(p, mask=c < N, other=float("-inf")).to(tl.float32)
    e = tl.exp(x - tl.max(x))
    tl.store(p, e / tl.sum(e), mask=c < N)
