# expect: FAILED MISMATCH
# why: the config has 8 warps
# gap: kernel: reading the number of warps is unsupported
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/warp-count-of-config@1.0")


@spec.node("op", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 64)})
def op(x):
    return x + 4


@tfe.implements("traps/warp-count-of-config@1.0:op", grid=(1,))
@triton.autotune([triton.Config({"BLOCK": 64}, num_warps=8)], key=[])
@triton.jit
def kernel(x_ptr, y_ptr, N, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < N, other=0)
    y = x + tl.extra.cuda.num_warps()
    tl.store(y_ptr + i, y, mask=i < N)
