# expect: FAILED MISMATCH|UNWRITTEN|RACE
# why: the cursor moves by one for each block, not by the block's count
# witness: R=130 E=1
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/moe-align-blocks-twin@1.0")


@spec.node(
    "align",
    inputs={"ids": "i32[R]"},
    outputs={"table": "i32[R]"},
    dims={"R": (1, 4096), "E": (1, 64)},
    requires=["0 <= ids < E"],
)
def align(ids):
    return ids.argsort(stable=True)


@tfe.implements(
    "reach/moe-align-blocks-twin@1.0:align",
    grid=("E",),
    bind={"Starts": tfe.derived("i32[E]", lambda ids, E: (ids < torch.arange(E)[:, None]).sum(1))},
)
@triton.jit
def block_by_block(Ids, Table, Starts, R):
    at = tl.load(Starts + tl.program_id(0))
    for first in range(0, R, 128):
        r = first + tl.arange(0, 128)
        mine = tl.load(Ids + r, r < R, -1) == tl.program_id(0)
        tl.store(Table + at + tl.cumsum(mine.to(tl.int32), 0) - 1, r, mine)
        at += tl.max(mine.to(tl.int32))
