# expect: PROVED
# why: the config that the loop adds also covers the row
import triton
import triton.language as tl

import theformalera as tfe

FORWARD = [triton.Config({"BLOCK": 1024})]
BACKWARD = [triton.Config({"BLOCK": 2048})]
for table in (FORWARD, BACKWARD):
    table[0] = triton.Config({"BLOCK": 4096})


@triton.autotune(FORWARD, key=["N"])
@triton.jit
def kernel(X, Out, N, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(Out + row, tl.sum(tl.load(X + row * N + c, c < N, 0.0)))


tfe.implements("ops@1.0:sum", grid=("M",), domain={"N": (1, 1024)})(
    tfe.kernel(f"{__file__}:kernel")
)
