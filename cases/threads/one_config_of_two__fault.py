# expect: FAILED RACE
# why: the config with one warp is safe in practice, and the one with two races
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("threads/one_config_of_two__fault@1.0")


@spec.node("ref", inputs={"x": "fp32[M, 64]"}, outputs={"y": "fp32[M, 64]"}, dims={"M": (1, 4096)})
def ref(x):
    return x.flip(1)


@tfe.implements("threads/one_config_of_two__fault@1.0:ref", grid=("M",), bind={"X": "x -> y"})
@triton.autotune(
    [triton.Config({"BLOCK": 64}, num_warps=w) for w in (1, 2)], key=[], restore_value=["X"]
)
@triton.jit
def kernel(X, BLOCK: tl.constexpr):
    row, c = X + tl.program_id(0) * BLOCK, tl.arange(0, BLOCK)
    tl.store(row + c, tl.load(row + BLOCK - 1 - c))
