"""FlagGems' moe_sum reads before its input from token 37,450, with 8 experts of 7168. Needs 10 GB.

Exits 1 when it shows the fault.
"""

import sys

import torch
from flag_gems.fused.moe_sum import moe_sum

TOKENS, EXPERTS, WIDTH = 37452, 8, 7168

torch.set_default_device("cuda")
# The input sits 2^31 elements into one allocation, so that wrapped offsets stay in our memory.
arena = torch.zeros(2**31 + TOKENS * EXPERTS * WIDTH, dtype=torch.bfloat16)
x = arena[2**31 :].view(TOKENS, EXPERTS, WIDTH).fill_(1)
output = torch.empty(TOKENS, WIDTH, dtype=torch.bfloat16)
moe_sum(x, output)
wrong = (output != EXPERTS).any(1).nonzero().flatten().tolist()
print(f"wrong tokens: {wrong}")
sys.exit(bool(wrong))
