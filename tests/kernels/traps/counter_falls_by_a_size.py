# expect: FAILED UNWRITTEN
# why: a counter that falls from 0 never holds a positive number, so no program is the last
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/counter_falls_by_a_size@1.0")


@spec.node("twice", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 256)})
def twice(x):
    return 2 * x


@tfe.implements(
    "tests/counter_falls_by_a_size@1.0:twice",
    grid=(2,),
    bind={"Count": tfe.scratch("i32[1]")},
    assume=["zeros(Count)"],
)
@triton.jit
def by_the_last(X, Y, Count, N):
    cols = tl.arange(0, 256)
    if tl.atomic_add(Count, -N) == N:
        tl.store(Y + cols, 2 * tl.load(X + cols, mask=cols < N), mask=cols < N)
