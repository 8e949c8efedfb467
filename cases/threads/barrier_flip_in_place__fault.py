# expect: FAILED RACE
# why: one warp overwrites entries that another has yet to load
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/barrier_flip_in_place@1.0")


@spec.node(
    "ref", inputs={"x": "fp32[M, 4096]"}, outputs={"y": "fp32[M, 4096]"}, dims={"M": (1, 65536)}
)
def ref(x):
    return x.flip(1)


@tfe.implements("sound/barrier_flip_in_place@1.0:ref", grid=("M",), bind={"X": "x -> y"})
@triton.jit
def kernel(X):
    row, c = X + tl.program_id(0) * 4096, tl.arange(0, 4096)
    x = tl.load(row + 4095 - c)
    tl.store(row + c, x)
