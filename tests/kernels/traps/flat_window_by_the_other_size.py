# expect: FAILED
# why: the row is cut from the flat index by the number of rows
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/flat_window_by_the_other_size@1.0")


@spec.node(
    "corner",
    inputs={"x": "fp32[P, H, W]"},
    outputs={"y": "fp32[P, H - R, W - R]"},
    dims={"P": (1, 64), "H": (4, 64), "W": (4, 64), "R": (1, 3)},
)
def corner(x, R):
    return x[:, R:, R:].clone()


@tfe.implements(
    "tests/flat_window_by_the_other_size@1.0:corner", grid=("cdiv(P * (H - R) * (W - R), 64)",)
)
@triton.jit
def flat_window(X, Y, P, H, W, R):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    rows, cols = H - R, W - R
    live = i < P * rows * cols
    at = (i // (rows * cols) * H + i // rows % rows + R) * W + i % cols + R
    tl.store(Y + i, tl.load(X + at, live), live)
