# expect: FAILED
# why: an address counts bytes, and an fp32 has four
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/address_steps_by_eight@1.0")


@spec.node("copy", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def copy(x):
    return x.clone()


@tfe.implements("tests/address_steps_by_eight@1.0:copy", grid=("N",))
@triton.jit
def by_address(X, Y):
    address = X.to(tl.int64) + tl.program_id(0) * 8
    tl.store(Y + tl.program_id(0), tl.load(address.to(tl.pointer_type(tl.float32))))
