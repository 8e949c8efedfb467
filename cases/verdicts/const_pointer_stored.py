# expect: FAILED COMPILE
# why: Triton refuses a store through a tl.const pointer
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 128})
@triton.jit
def kernel(X, Y: tl.const, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + offs, tl.load(X + offs, mask=offs < N), mask=offs < N)
