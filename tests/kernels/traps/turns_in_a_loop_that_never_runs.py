# expect: FAILED MISMATCH
# why: a cursor is brought to its next turn only if the loop over groups runs
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/turns_in_a_loop_that_never_runs@1.0")


@spec.node("one", inputs={"x": "u8[N]"}, outputs={"y": "i32[1]"}, dims={"N": (1, 8)})
def one(x):
    return x[:1].int() * 0 + 1


@tfe.implements("tests/turns_in_a_loop_that_never_runs@1.0:one", grid=(1,))
@triton.jit
def by_turns(X, Y, N):
    tile, end = 9, 0
    for group in range(8, N):
        end += tl.load(X + group)
        while tile < end:
            tile += 4
    tl.store(Y, tile)
