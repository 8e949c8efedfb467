# expect: PROVED
# why: five programs share the steps of all rows, whatever their number
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("proved/stream-k-matvec@1.0")


@spec.node(
    "f",
    inputs={"a": "fp32[M, K]", "x": "fp32[K]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 512), "K": (1, 512)},
)
def f(a, x):
    return a @ x


@tfe.implements("proved/stream-k-matvec@1.0:f", grid=(5,), assume=["zeros(Y)"])
@triton.jit
def kernel(A, X, Y, M, K):
    steps = tl.cdiv(K, 16)
    at = tl.program_id(0) * M * steps // 5
    end = (tl.program_id(0) + 1) * M * steps // 5
    while at < end:
        row = at // steps
        stop = tl.minimum(end, (row + 1) * steps)
        acc = tl.zeros([16], tl.float32)
        for step in range(at - row * steps, stop - row * steps):
            ks = step * 16 + tl.arange(0, 16)
            a = tl.load(A + row * K + ks, mask=ks < K, other=0.0)
            acc += a * tl.load(X + ks, mask=ks < K, other=0.0)
        tl.atomic_add(Y + row, tl.sum(acc))
        at = stop
