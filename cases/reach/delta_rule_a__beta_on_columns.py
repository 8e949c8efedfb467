# expect: FAILED MISMATCH
# why: the key overlaps are scaled by the earlier token's beta instead of the later one's
# witness: H=1 T=2 fill.beta=0.25,0.75
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("reach/delta-rule-a-9a3f@1.0")


@spec.node(
    "delta",
    inputs={"q": "fp32[H, T, D]", "k": "fp32[H, T, D]", "v": "fp32[H, T, D]", "beta": "fp32[H, T]"},
    outputs={"o": "fp32[H, T, D]"},
    dims={"H": (1, 1024), "T": (1, 32768), "D": 16},
    constants={"eps": 1e-6},
    requires=["0 <= beta <= 1"],
)
def delta(q, k, v, beta, H, D, eps):
    def step(s, q_t, k_t, v_t, beta_t):
        error = v_t - torch.einsum("hk,hkv->hv", k_t, s)
        s = s + torch.einsum("hk,hv->hkv", k_t, beta_t[:, None] * error)
        return s, torch.einsum("hk,hkv->hv", q_t, s)

    k = k * torch.rsqrt(k.square().sum(-1, keepdim=True) + eps)
    return tfe.scan(step, torch.zeros(H, D, D), (q, k, v, beta))[1]


@tfe.implements("reach/delta-rule-a-9a3f@1.0:delta", grid=("H",), bind={"CHUNK": 16})
@triton.jit
def delta_rule_kernel(
    q_ptr, k_ptr, v_ptr, beta_ptr, o_ptr, T, eps, D: tl.constexpr, CHUNK: tl.constexpr
):
    first = tl.program_id(0) * T
    i = tl.arange(0, CHUNK)
    state = tl.zeros((D, D), tl.float32)
    for start in range(0, T, CHUNK):
        live = start + i < T
        offs = (first + start + i)[:, None] * D + tl.arange(0, D)[None, :]
        q = tl.load(q_ptr + offs, mask=live[:, None], other=0.0)
        k = tl.load(k_ptr + offs, mask=live[:, None], other=0.0)
        v = tl.load(v_ptr + offs, mask=live[:, None], other=0.0)
        beta = tl.load(beta_ptr + first + start + i, mask=live, other=0.0)
        k *= tl.rsqrt(tl.sum(k * k, 1) + eps)[:, None]
        overlap = tl.dot(k, tl.trans(k), input_precision="ieee") * beta[None, :]
        overlap = tl.where(i[:, None] > i[None, :], overlap, 0.0)
        inverse = (i[:, None] == i[None, :]).to(tl.float32)
        for r in range(1, CHUNK):
            coeffs = tl.sum(tl.where(i[:, None] == r, overlap, 0.0), 0)
            inverse -= tl.where(i[:, None] == r, tl.sum(coeffs[:, None] * inverse, 0)[None, :], 0.0)
        wanted = beta[:, None] * (v - tl.dot(k, state, input_precision="ieee"))
        update = tl.dot(inverse, wanted, input_precision="ieee")
        scores = tl.where(
            i[:, None] >= i[None, :], tl.dot(q, tl.trans(k), input_precision="ieee"), 0.0
        )
        o = tl.dot(q, state, input_precision="ieee") + tl.dot(
            scores, update, input_precision="ieee"
        )
        tl.store(o_ptr + offs, o, mask=live[:, None])
        state += tl.dot(tl.trans(k), update, input_precision="ieee")
