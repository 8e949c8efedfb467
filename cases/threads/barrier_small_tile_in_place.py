# expect: PROVED
# why: four warps load each element and one stores it, but only the copy of the storing thread is used
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:neg", grid=("cdiv(N, 32)",), bind={"X": "x -> out"})
@triton.jit
def kernel(X, N):
    offs = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(X + offs, -tl.load(X + offs, mask=offs < N), mask=offs < N)
