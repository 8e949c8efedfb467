# expect: FAILED
# why: bounds that tie two axes together leave fewer points than a box has
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/counts_a_triangle@1.0")


@spec.node(
    "mean", inputs={"x": "fp32[R, C]"}, outputs={"y": "fp32[1]"}, dims={"R": (1, 4), "C": (1, 8)}
)
def mean(x):
    return (x + 1).sum().reshape(1)


@tfe.implements("tests/counts_a_triangle@1.0:mean", grid=(1,))
@triton.jit
def counts_a_box(X, Y, R, C):
    r, c = tl.arange(0, 4)[:, None], tl.arange(0, 8)[None, :]
    x = tl.load(X + r * C + c, (r < R) & (c < C), 0.0)
    tl.store(Y, tl.sum(x) + tl.sum(tl.where((r < R) & (c < C) & (c >= r), 1.0, 0.0)))
