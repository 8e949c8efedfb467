import torch
from shop import dense, tables


def check(x, w):
    torch.testing.assert_close(dense.scale(x, w), x * w)


# Far more than the machine's memory.
check(torch.randn(2**20, 2**14, device="cuda"), torch.randn(2**14, device="cuda"))
x = torch.randn(6, 256, device="cuda")
assert (dense.copy_with_a_wrap(x) == x).all()
dense.twice_with_a_wrap(x)
dense.bias_with_no_mask(x, x[0].clone())
dense.shift_with_a_race(x[0, :9].clone())
dense.listed(x)
tables.pick(x, torch.tensor([3, -100, 0, 3, 9, 1], device="cuda"))
raise SystemExit(5)
