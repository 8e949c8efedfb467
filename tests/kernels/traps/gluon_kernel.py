# expect: UNKNOWN UNSUPPORTED
# why: Gluon has a front end of its own
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("N",))
@gluon.jit
def kernel(X, Y):
    gl.store(Y + gl.program_id(0), gl.load(X + gl.program_id(0)))
