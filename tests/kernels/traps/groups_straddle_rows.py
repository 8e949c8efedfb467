# expect: FAILED
# why: rows that are no whole number of groups do not start at a group
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/groups_straddle_rows@1.0")


@spec.node(
    "groups",
    inputs={"x": "fp32[M, K]"},
    outputs={"y": "fp32[M, K // 8]"},
    dims={"M": (1, 64), "K": (8, 1024)},
    requires=["K % 4 == 0"],
)
def groups(x, M, K):
    return x[:, : K // 8 * 8].reshape(M, K // 8, 8).amax(-1)


@tfe.implements("tests/groups_straddle_rows@1.0:groups", grid=("M * (K // 8)",))
@triton.jit
def by_groups(X, Y):
    tl.store(Y + tl.program_id(0), tl.max(tl.load(X + tl.program_id(0) * 8 + tl.arange(0, 8))))
