# expect: UNKNOWN UNSUPPORTED
# why: the kernel compiles when it is given descriptors, which an annotation cannot say
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y):
    Y.store([tl.program_id(0) * 64], X.load([tl.program_id(0) * 64]))
