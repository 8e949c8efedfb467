# expect: FAILED OUT_OF_BOUNDS
# why: a TMA store writes whole 16-byte chunks, so it runs past the end of y when N % 4 != 0
# witness: N=1
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("outside/tma-tail@1.0")


@spec.node("twice", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 2**20)})
def twice(x):
    return 2 * x


@tfe.implements("outside/tma-tail@1.0:twice", grid=("cdiv(N, BLOCK)",), bind={"BLOCK": 128})
@triton.jit
def kernel(X, Y, N, BLOCK: tl.constexpr):
    x = tl.make_tensor_descriptor(X, [N], [1], [BLOCK])
    y = tl.make_tensor_descriptor(Y, [N], [1], [BLOCK])
    start = tl.program_id(0) * BLOCK
    y.store([start], 2 * x.load([start]))
