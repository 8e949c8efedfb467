"""Kernels and launchers as people write them, with no annotation, in a script that wants a GPU."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

DEVICE = triton.runtime.driver.active.get_active_torch_device()


@triton.jit
def add_kernel(a_ptr, b_ptr, sum_ptr, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = at < count
    tl.store(sum_ptr + at, tl.load(a_ptr + at, live) + tl.load(b_ptr + at, live), live)


def add(a, b, block=256):
    assert a.is_cuda and a.device == DEVICE
    result = torch.empty_like(a)
    count = result.numel()
    grid = lambda meta: (triton.cdiv(count, meta["BLOCK"]),)  # noqa: E731
    add_kernel[grid](a, b, result, count, BLOCK=block)
    return result


@triton.jit
def activate_kernel(X, n, KIND: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(X + at, at < n, 0.0)
    y = tl.maximum(x, 0.0) if KIND == "relu" else libdevice.tanh(x)
    tl.store(X + at, y, at < n)


def activate_(x, kind):
    activate_kernel[((x.numel() + 127) // 128,)](x, x.numel(), kind, 128)


@triton.jit
def softmax_kernel(Out, In, out_step, in_step, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(In + row * in_step + columns, columns < width, -float("inf"))
    weights = tl.exp(x - tl.max(x, 0))
    tl.store(Out + row * out_step + columns, weights / tl.sum(weights, 0), columns < width)


def softmax(x):
    rows, width = x.shape
    y = torch.empty_like(x)
    block = triton.next_power_of_2(width)
    softmax_kernel[(rows,)](y, x, y.stride(0), x.stride(0), width, BLOCK=block, num_warps=4)
    return y


@triton.jit
def norm_kernel(X, W, Y, Rstd, stride, N, eps, BLOCK_SIZE: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK_SIZE)
    x = tl.load(X + row * stride + columns, columns < N, 0.0).to(tl.float32)
    rstd = 1 / tl.sqrt(tl.sum(x * x) / N + eps)
    tl.store(Rstd + row, rstd)
    w = tl.load(W + columns, columns < N, 0.0)
    tl.store(Y + row * stride + columns, (x * rstd * w).to(tl.bfloat16), columns < N)


def settings(width):
    return triton.next_power_of_2(width), 4


def rms_norm(x, weight, eps=1e-5):
    rows = x.view(-1, x.shape[-1])
    M, N = rows.shape
    y, rstd = torch.empty_like(rows), torch.empty(M, device=x.device)
    block, warps = settings(N)
    norm_kernel[(M,)](rows, weight, y, rstd, rows.stride(0), N, eps, block, num_warps=warps)
    return y.view_as(x)


@triton.autotune([triton.Config({"BM": 32, "BN": 16}), triton.Config({"BM": 16, "BN": 32})], ["M"])
@triton.jit
def matmul_kernel(
    A, B, C, M, N, K, am, ak, bk, bn, cm, cn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        a = tl.load(A + m * am + k[None, :] * ak, (m < M) & (k[None, :] < K), 0.0)
        b = tl.load(B + k[:, None] * bk + n * bn, (k[:, None] < K) & (n < N), 0.0)
        total += tl.dot(a, b)
    tl.store(C + m * cm + n * cn, total.to(tl.float16), (m < M) & (n < N))


def matmul(a, b):
    (M, K), N = a.shape, b.size(1)
    c = a.new_empty(M, N)

    def grid(meta):
        return triton.cdiv(M, meta["BM"]), triton.cdiv(N, meta["BN"])

    matmul_kernel[grid](a, b, c, M, N, K, *a.stride(), *b.stride(), *c.stride(), BK=16)
    return c


@triton.jit
def swiglu_kernel(Gate, Up, Y, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * WIDTH + tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(Gate + at).to(tl.float32)
    tl.store(Y + at, gate * tl.sigmoid(gate) * tl.load(Up + at))


@triton.jit
def total_kernel(X, Total, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(Total, tl.sum(tl.load(X + at, at < n, 0.0)))


@triton.jit
def cube_kernel(x_ptr, y_ptr, n, gain, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, at < n, 0.0)
    tl.store(y_ptr + at, gain * x * x * x + 1, at < n)


@triton.jit
def sum_kernel(X, Y, width, BLOCK: tl.constexpr):
    row, at = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    tl.store(Y + row, tl.sum(tl.load(X + row * width + at, at < width, 0.0)))


torch.manual_seed(0)
x = torch.rand(7, 100, device="cuda")
torch.testing.assert_close(add(x, x + 1), 2 * x + 1)
add(x, x.clone(), block=512)
activate_(x.clone(), "relu")
activate_(x.clone(), "tanh")
torch.testing.assert_close(softmax(x), x.softmax(1))
softmax(x[:1, :1])
rms_norm(
    torch.ones(2, 3, 40).bfloat16().cuda(), torch.ones(40, dtype=torch.bfloat16, device=DEVICE)
)
square = torch.randn(48, 48, dtype=torch.float16).to("cuda:0")
matmul(square, square.clone())
gate, up, y = torch.randn(3, 2, 17408, dtype=torch.bfloat16, device="cuda")
swiglu_kernel[(gate.shape[0], gate.shape[1] // 1024)](gate, up, y, gate.shape[1], 1024)
total_kernel[(triton.cdiv(x.numel(), 64),)](x, torch.zeros(1, device="cuda"), x.numel(), 64)
cube_kernel[(triton.cdiv(x.numel(), 64),)](x, torch.empty_like(x), x.numel(), 0.5, BLOCK=64)
ROWS, COLUMNS = 6, 20
wide = torch.randn(ROWS, COLUMNS)
sum_kernel[(ROWS,)](wide, torch.empty(ROWS), COLUMNS, BLOCK=32)
torch.cuda.synchronize()
