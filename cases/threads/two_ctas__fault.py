# expect: FAILED RACE
# why: tl.debug_barrier() does not make one CTA wait for the other
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/two_ctas__fault@1.0")


@spec.node(
    "ref", inputs={"x": "fp32[M, 4096]"}, outputs={"y": "fp32[M, 4096]"}, dims={"M": (1, 4096)}
)
def ref(x):
    return x.flip(1)


@tfe.implements("threads/two_ctas__fault@1.0:ref", grid=("M",), bind={"X": "x -> y"})
@triton.jit
def kernel(X):
    row, c = X + tl.program_id(0) * 4096, tl.arange(0, 4096)
    x = tl.load(row + 4095 - c)
    tl.debug_barrier()
    tl.store(row + c, x)


def flip_(x):
    kernel[(len(x),)](x, num_ctas=2)
