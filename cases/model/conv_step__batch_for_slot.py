# expect: FAILED OUT_OF_BOUNDS|MISMATCH|UNDEFINED|UNWRITTEN
# why: the state is addressed by the row in the batch instead of by its slot
# witness: B=1 fill.slot_ptr=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv_step",
    grid=("B", "C // BLOCK"),
    bind={"pool_ptr": "state -> state_out", "BLOCK": 1024},
    layout={
        "pool_ptr": tfe.layout.recurrent_state(
            "slot_ptr", pad=-1, inner=tfe.layout.permuted(0, 2, 1)
        )
    },
)
@triton.jit
def conv_step_kernel(
    x_ptr,
    w_ptr,
    pool_ptr,
    slot_ptr,
    y_ptr,
    C: tl.constexpr,
    taps: tl.constexpr,
    BLOCK: tl.constexpr,
):
    b = tl.program_id(0)
    slot = tl.load(slot_ptr + b).to(tl.int64)
    if slot == -1:
        return
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    state = pool_ptr + b * ((taps - 1) * C) + c

    acc = tl.zeros((BLOCK,), tl.float32)
    for j in tl.static_range(taps):
        if j < taps - 1:
            value = tl.load(state + j * C).to(tl.float32)
        else:
            value = tl.load(x_ptr + b * C + c).to(tl.float32)
        acc += value * tl.load(w_ptr + c * taps + j).to(tl.float32)
        if j > 0:
            tl.store(state + (j - 1) * C, value.to(pool_ptr.dtype.element_ty))
    tl.store(y_ptr + b * C + c, (acc * tl.sigmoid(acc)).to(y_ptr.dtype.element_ty))
