# expect: FAILED RACE
# why: a plain range is pipelined when its load feeds tl.dot
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/staged_for_dot__fault@1.0")


@spec.node(
    "ref",
    inputs={"a": "fp16[T, 64, 64]", "b": "fp16[64, 64]"},
    outputs={"y": "fp32[64, 64]"},
    dims={"T": (1, 64)},
)
def ref(a, b):
    return (2 * a).sum(0) @ b


@tfe.implements(
    "threads/staged_for_dot__fault@1.0:ref", grid=(1,), bind={"Tmp": tfe.scratch("fp16[T, 64, 64]")}
)
@triton.jit
def kernel(A, B, Y, Tmp, T):
    i = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    b, total = tl.load(B + i), tl.zeros((64, 64), tl.float32)
    for t in range(T):
        tl.store(Tmp + t * 4096 + i, 2 * tl.load(A + t * 4096 + i))
        total += tl.dot(tl.load(Tmp + t * 4096 + i), b)
    tl.store(Y + i, total)
