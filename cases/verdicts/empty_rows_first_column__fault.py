# expect: FAILED OUT_OF_BOUNDS
# why: with N = 0 the tensor has no element and a null pointer, which is loaded from
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/empty_rows_first_column@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (2, 1024), "N": (0, 1024)},
)
def ref(x):
    return x.sum(1)


@tfe.implements(
    "sound/empty_rows_first_column@1.0:ref",
    grid=(1,),
    layout={"X": tfe.layout.strided("stride", 1)},
)
@triton.jit
def kernel(X, Y, M, N, stride):
    cols = tl.arange(0, 1024)
    first = tl.load(X)
    shift = tl.where(N > 0, first, 0.0)
    for row in range(M):
        x = tl.load(X + row * tl.cast(stride, tl.int64) + cols, cols < N, 0.0)
        tl.store(Y + row, tl.sum(tl.where(cols < N, x - shift, 0.0)) + shift * N)
