# expect: PROVED
# why: the ticks are subtracted as integers
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("floats/ticks-cast-first@1.0")


@spec.node(
    "elapsed",
    inputs={"start": "i32[N]", "stop": "i32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**24)},
    requires=["0 <= start < 2000000000", "0 <= stop < 2000000000"],
)
def elapsed(start, stop):
    return (stop - start).float() * 0.125


@tfe.implements("floats/ticks-cast-first@1.0:elapsed", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(Start, Stop, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    start = tl.load(Start + i, mask=i < N, other=0)
    stop = tl.load(Stop + i, mask=i < N, other=0)
    ticks = (stop - start).to(tl.float32)
    tl.store(Y + i, ticks * 0.125, mask=i < N)
