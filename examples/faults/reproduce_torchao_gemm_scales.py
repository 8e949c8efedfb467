"""torchao's blockwise fp8 GEMM reads past its scales unless the rows fill whole blocks.

The stray values are masked out later, so the scales sit at the very end of an allocation here.
Exits 1 when it shows the fault.
"""

import sys

import torch
from torchao.prototype.blockwise_fp8_training.kernels import triton_fp8_gemm_1x128_128x128

M, N, K = 2, 256, 256

torch.set_default_device("cuda")
a, b = (torch.ones(rows, K).to(torch.float8_e4m3fn) for rows in (M, N))
b_scales, arena = torch.ones(N // 128, K // 128).t(), torch.ones(2**28)
a_scales = arena[-M * K // 128 :].view(K // 128, M).t()
try:
    print("result:", triton_fp8_gemm_1x128_128x128(a, b.t(), a_scales, b_scales)[0, 0].item())
except RuntimeError as error:
    sys.exit(str(error).splitlines()[0])
print("the memory after the scales happened to be readable")
