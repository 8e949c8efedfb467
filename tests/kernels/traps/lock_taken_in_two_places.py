# expect: FAILED RACE
# why: each place has one holder, but the two share a lock that neither acquires nor releases
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/lock_taken_in_two_places@1.0")


@spec.node("both", inputs={"x": "fp32[2, N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 256)})
def both(x):
    return x[0] + x[1]


@triton.jit
def add(X, Y, Lock, N):
    cols = tl.arange(0, 256)
    x = tl.load(X + cols, mask=cols < N)
    while tl.atomic_cas(Lock, 0, 1, sem="relaxed") == 1:
        pass
    tl.store(Y + cols, tl.load(Y + cols, mask=cols < N) + x, mask=cols < N)
    tl.atomic_xchg(Lock, 0, sem="relaxed")


@tfe.implements(
    "tests/lock_taken_in_two_places@1.0:both",
    grid=(2,),
    bind={"Lock": tfe.scratch("i32[1]")},
    assume=["zeros(Lock)", "zeros(Y)"],
)
@triton.jit
def by_branches(X, Y, Lock, N):
    if tl.program_id(0) == 0:
        add(X, Y, Lock, N)
    else:
        add(X + N, Y, Lock, N)
