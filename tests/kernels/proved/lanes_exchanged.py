# expect: PROVED
# why: lanes exchanged by xor still write each element once
# gap: lanes_exchanged: the permutation is not inverted
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/lanes_exchanged@1.0")


@spec.node("double", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 2**31 - 1)})
def double(x):
    return 2 * x


@tfe.implements("tests/lanes_exchanged@1.0:double", grid=("cdiv(N, 64)",))
@triton.jit
def lanes_exchanged(X, Y, N):
    at = tl.program_id(0) * 64 + (tl.arange(0, 64) ^ 1)
    tl.store(Y + at, tl.load(X + at, mask=at < N) * 2, mask=at < N)
