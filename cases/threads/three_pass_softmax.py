# expect: PROVED
# why: the second pass's stores are read back by the threads that made them
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/three_pass_softmax@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def ref(x):
    return x.softmax(1)


@tfe.implements("threads/three_pass_softmax@1.0:ref", grid=("M",), bind={"BLOCK": [256, 1024]})
@triton.jit
def kernel(X, Y, N, BLOCK: tl.constexpr):
    X, Y = X + tl.program_id(0) * N, Y + tl.program_id(0) * N
    top = float("-inf")
    for start in range(0, N, BLOCK):
        c = start + tl.arange(0, BLOCK)
        top = tl.maximum(top, tl.max(tl.load(X + c, mask=c < N, other=float("-inf"))))
    total = 0.0
    for start in range(0, N, BLOCK):
        c = start + tl.arange(0, BLOCK)
        e = tl.exp(tl.load(X + c, mask=c < N, other=float("-inf")) - top)
        tl.store(Y + c, e, mask=c < N)
        total += tl.sum(e)
    for start in range(0, N, BLOCK):
        c = start + tl.arange(0, BLOCK)
        tl.store(Y + c, tl.load(Y + c, mask=c < N) / total, mask=c < N)
