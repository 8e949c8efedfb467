# expect: FAILED RACE
# why: each row is loaded two steps before the one that stores it
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/recurrence_in_memory__fault@1.0")


@spec.node(
    "ref", inputs={"x": "fp32[T, 1024]"}, outputs={"y": "fp32[T, 1024]"}, dims={"T": (1, 512)}
)
def ref(x):
    return x.cumsum(0)


@tfe.implements("threads/recurrence_in_memory__fault@1.0:ref", grid=(1,), bind={"X": "x -> y"})
@triton.jit
def kernel(X, T):
    c = tl.arange(0, 1024)
    for t in tl.range(1, T, num_stages=3):
        tl.store(X + t * 1024 + c, tl.load(X + (t - 1) * 1024 + c) + tl.load(X + t * 1024 + c))
