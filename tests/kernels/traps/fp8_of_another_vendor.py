# expect: UNKNOWN UNSUPPORTED
# why: the type exists on AMD GPUs, so the kernel is not wrong
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(Y + i, tl.load(X + i, i < N).to(tl.float8e4b8).to(tl.float32), i < N)
