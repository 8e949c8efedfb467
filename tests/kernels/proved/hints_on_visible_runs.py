# expect: PROVED
# why: Triton sees each run that the hints speak of, or is told of it
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, 64)",))
@triton.jit
def plain(X, Y, N):
    i = tl.multiple_of(tl.program_id(0) * 64 + tl.arange(0, 64), 64)
    tl.store(Y + i, tl.load(tl.multiple_of(X + i, 16), i < N), i < N)


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, 16)",), assume=["N % 16 == 0"])
@triton.jit
def wrapped(X, Y, N):
    i = tl.multiple_of((tl.program_id(0) * 16 + tl.arange(0, 16)) % N, 16)
    tl.store(Y + i, tl.load(X + i))


@tfe.implements("ops@1.0:copy", grid=("cdiv(N, 64)",), assume=["N % 64 == 0"])
@triton.jit
def told(X, Y, N):
    i = (tl.program_id(0) * 64 + tl.arange(0, 64)) % N
    i = tl.max_contiguous(tl.multiple_of(i, 64), 64)
    tl.store(Y + i, tl.load(X + i))
