# expect: PROVED
# why: adding and taking off 1.5 * 2^23 rounds to the nearest even integer in fp32
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/round_by_magic_number@1.0")


@spec.node(
    "ref",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 2**20)},
    requires=["-1000 <= x <= 1000"],
)
def ref(x):
    return x.round()


@tfe.implements("sound/round_by_magic_number@1.0:ref", grid=("cdiv(N, 256)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(Y + i, (tl.load(X + i, i < N, 0.0) + 12582912.0) - 12582912.0, i < N)
