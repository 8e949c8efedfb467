# expect: PROVED
# why: both factors are widened before they are multiplied, as in the spec
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("lab/fir@1.0")


@spec.node(
    "fir",
    inputs={"x": "fp16[4, N]", "taps": "fp16[4, N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 1048576)},
)
def fir(x, taps):
    return (x.float() * taps.float()).sum(0)


@tfe.implements("lab/fir@1.0:fir", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 128})
@triton.jit
def fir_kernel(X, Taps, Y, N, BLOCK: tl.constexpr):
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = lane < N
    total = tl.zeros([BLOCK], tl.float32)
    for t in tl.static_range(4):
        sample = tl.load(X + t * N + lane, mask=live, other=0.0)
        tap = tl.load(Taps + t * N + lane, mask=live, other=0.0)
        total += sample.to(tl.float32) * tap.to(tl.float32)
    tl.store(Y + lane, total, mask=live)
