# expect: ERROR IMPORT
# why: the file imports a module that does not exist
import triton
import triton.language as tl
from tuning_tables_not_installed import ADD_BLOCK

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual",
    grid=("T", "H // BLOCK"),
    bind={"X": "x", "Hh": "h", "Y": "y", "BLOCK": ADD_BLOCK},
)
@triton.jit
def add_kernel(X, Hh, Y, stride_x, stride_h, stride_y, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + row * stride_x + cols).to(tl.float32)
    h = tl.load(Hh + row * stride_h + cols).to(tl.float32)
    tl.store(Y + row * stride_y + cols, (x + h).to(Y.dtype.element_ty))
