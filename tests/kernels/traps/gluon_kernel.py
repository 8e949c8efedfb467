# expect: UNKNOWN
# why: it stores an element twice, and the threads of a Gluon kernel are not followed
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, 256)",))
@gluon.jit
def kernel(X, Y, N):
    at = gl.program_id(0) * 256 + gl.arange(0, 256, layout=gl.BlockedLayout([1], [32], [8], [0]))
    x = gl.load(X + at, at < N)
    gl.store(Y + at, -x, at < N)
    gl.store(Y + at, x, at < N)
