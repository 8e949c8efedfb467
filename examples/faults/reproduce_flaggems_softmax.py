"""FlagGems' softmax over a leading dim leaves its tensors past 2^31 elements. Needs 10 GB.

Exits 1 when it shows the fault.
"""

import sys

import torch
from flag_gems.ops.softmax import softmax

x = torch.zeros(8193, 2**18, dtype=torch.bfloat16, device="cuda")
try:
    last = softmax(x, 0)[-1, 0].item()
except RuntimeError as error:
    sys.exit(str(error).splitlines()[0])
print(f"the last row holds {last}, expected {1 / len(x):.3g}")
sys.exit(not abs(last * len(x) - 1) < 0.01)
