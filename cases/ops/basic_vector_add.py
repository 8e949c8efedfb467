# expect: PROVED
# why: offsets are 64-bit and every access is masked, for each default BLOCK
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/vector-add-fef4@1.0")


@spec.node(
    "add",
    inputs={"x": "fp32[N]", "y": "fp32[N]"},
    outputs={"out": "fp32[N]"},
    dims={"N": (1, 2**33)},
)
def add(x, y):
    return x + y


@tfe.implements("ops/vector-add-fef4@1.0:add", grid=("cdiv(N, BLOCK)",))
@triton.jit
def add_kernel(x_ptr, y_ptr, out_ptr, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < N
    x = tl.load(x_ptr + offs, mask=mask)
    y = tl.load(y_ptr + offs, mask=mask)
    tl.store(out_ptr + offs, (x + y).to(out_ptr.dtype.element_ty), mask=mask)
