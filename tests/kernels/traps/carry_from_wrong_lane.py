# expect: FAILED MISMATCH
# why: the carry is taken one lane before the last
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements("ops@1.0:cumsum", grid=("M",))
@triton.jit
def cumsum_carry_last_lane(X, Out, N):
    o = tl.program_id(0) * N
    carry = 0.0
    lane = tl.arange(0, 128)
    for s in range(0, N, 128):
        y = tl.cumsum(tl.load(X + o + s + lane, s + lane < N, 0.0), 0) + carry
        tl.store(Out + o + s + lane, y, s + lane < N)
        carry = tl.sum(tl.where(lane == 126, y, 0.0))
