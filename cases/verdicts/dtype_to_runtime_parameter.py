# expect: FAILED COMPILE
# why: the binder of Triton raises TypeError for a type or a string passed to a parameter that is not constexpr
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 128, "kind": tl.float32})
@triton.jit
def kernel(X, Y, N, kind, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + offs, tl.load(X + offs, mask=offs < N).to(kind), mask=offs < N)
