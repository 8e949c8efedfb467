# expect: PROVED
# why: only the small value goes through the narrowing helper
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/shared_narrowing_helper@1.0")


@spec.node(
    "ref",
    inputs={"counts": "i64[N]", "start": "i64"},
    outputs={"y": "i64[N]"},
    dims={"N": (1, 65536)},
    requires=["0 <= counts <= 1000", "0 <= start <= 2**40"],
)
def ref(counts, start):
    return counts + start


@triton.jit
def to_i32(v):
    return tl.cast(v, tl.int32)


@tfe.implements("sound/shared_narrowing_helper@1.0:ref", grid=("N",))
@triton.jit
def kernel(Counts, Y, start):
    i = tl.program_id(0)
    count = to_i32(tl.load(Counts + i))
    first = start
    tl.store(Y + i, count.to(tl.int64) + first)
