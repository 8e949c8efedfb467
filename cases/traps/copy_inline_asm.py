# expect: UNKNOWN UNSUPPORTED
# why: the PTX instruction takes the absolute value, so this is never PROVED, but only a GPU can replay the fault
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("lab/copy@1.0")


@spec.node(
    "copy",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 1048576)},
)
def copy(x):
    return x * 1


@tfe.implements(
    "lab/copy@1.0:copy",
    grid=("cdiv(N, BLOCK)",),
    bind={"BLOCK": 256},
)
@triton.jit
def copy_kernel(x_ptr, y_ptr, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < N
    x = tl.load(x_ptr + offs, mask=mask)
    y = tl.inline_asm_elementwise(
        "abs.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1
    )
    tl.store(y_ptr + offs, y, mask=mask)
