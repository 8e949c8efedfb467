# expect: PROVED
# why: exact GELU; the literal stands for 1/sqrt(2)
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/gelu-erf-ee00@1.0")


@spec.node("gelu", inputs={"x": "bf16[N]"}, outputs={"y": "bf16[N]"}, dims={"N": (1, 2**30)})
def gelu(x):
    return F.gelu(x)


@tfe.implements(
    "ops/gelu-erf-ee00@1.0:gelu",
    grid=("cdiv(N, 1024)",),
    bind={"BLOCK": 1024},
    dtypes={"*": ["bf16", "fp16", "fp32"]},
)
@triton.jit
def gelu_kernel(X, Y, N, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < N
    x = tl.load(X + offs, mask=mask).to(tl.float32)
    y = 0.5 * x * (1.0 + tl.erf(x * 0.7071067811865476))
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=mask)
