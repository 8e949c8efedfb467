# expect: FAILED
# why: fp32 holds whole numbers only to 2^24, so late ticks 40 apart are 0 apart
# witness: N=1 fill.start=1073741824 fill.stop=1073741864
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
    ticks = stop.to(tl.float32) - start.to(tl.float32)
    tl.store(Y + i, ticks * 0.125, mask=i < N)
