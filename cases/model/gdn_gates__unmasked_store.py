# expect: FAILED OUT_OF_BOUNDS|RACE|UNDEFINED
# why: beta is stored without the mask, so 16 garbage lanes land on the next token or past the end
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.gates",
    grid=("T",),
    bind={"BLOCK": "next_power_of_2(v_heads)"},
)
@triton.jit
def gdn_gates_kernel(
    a_ptr,
    b_ptr,
    A_log_ptr,
    dt_bias_ptr,
    g_ptr,
    beta_ptr,
    v_heads: tl.constexpr,
    BLOCK: tl.constexpr,
):
    h = tl.arange(0, BLOCK)
    mask = h < v_heads
    offs = tl.program_id(0) * v_heads + h
    x = tl.load(a_ptr + offs, mask=mask).to(tl.float32) + tl.load(dt_bias_ptr + h, mask=mask)
    softplus = tl.where(x > 20.0, x, tl.log(1.0 + tl.exp(x)))
    g = -tl.exp(tl.load(A_log_ptr + h, mask=mask)) * softplus
    beta = tl.sigmoid(tl.load(b_ptr + offs, mask=mask).to(tl.float32))
    tl.store(g_ptr + offs, g.to(g_ptr.dtype.element_ty), mask=mask)
    tl.store(beta_ptr + offs, beta.to(beta_ptr.dtype.element_ty))
