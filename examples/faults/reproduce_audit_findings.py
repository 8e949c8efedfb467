"""Shows faults that `audit` found in FlagGems 5.0.2, Liger and torchao 0.18.0, on a GPU.

    python reproduce_audit_findings.py flaggems.hypot

Each case calls its library at a size that is safe and at one that is not. All rows of its inputs are
alike, so the last row of the two results must be too. It may need 20 GB. Exits 1 when it shows its
fault. With no argument, it lists the cases.
"""

import math
import sys
from importlib import import_module

import torch

WIDTH, PAST = 2**14, 2**17 + 8
"""So many rows of this width pass 2^31 elements."""
GRID = 2**16 + 8


def rows(n, *shape, dtype=torch.float16):
    torch.manual_seed(0)
    row = 0.1 + 0.8 * torch.rand(shape, device="cuda")
    return row.to(dtype).expand(n, *shape).contiguous()


def ones(*shape, dtype=torch.float16):
    return torch.ones(shape, device="cuda").to(dtype)


def unary(f, n):
    return f(rows(n, WIDTH))


def binary(f, n):
    x = rows(n, WIDTH)
    return f(x, x)


def group_norm_error(f, each):
    torch.manual_seed(0)
    x, w = torch.randn(1, 8 * each, 64, device="cuda"), torch.randn(8 * each, device="cuda")
    y = f(x, w, w, 1, 8 * each, 64, 8)[0]
    return (y - torch.nn.functional.group_norm(x, 8, w, w)).abs().max().view(1)


def group_norm_backward_error(f, each):
    torch.manual_seed(0)
    (x, dy), w = torch.randn(2, 1, 8 * each, 64, device="cuda"), ones(8 * each, dtype=torch.float32)
    _, mean, rstd = torch.native_group_norm(x, w, w, 1, 8 * each, 64, 8, 1e-5)
    given = dy, x, mean, rstd, w, 1, 8 * each, 64, 8, [True] * 3
    expected = torch.ops.aten.native_group_norm_backward(*given)[0]
    return (f(*given)[0] - expected).abs().max().view(1)


def rope_error(f, tokens):
    """A quarter turn, of heads that lie one after another."""
    q, sin = rows(2, 4, tokens, 32).float(), ones(1, tokens, 32, dtype=torch.float32)
    expected = torch.cat([-q[..., 16:], q[..., :16]], -1)
    return (f.apply(q, q.clone(), 0 * sin, sin)[0] - expected).abs().max().view(1)


def scales_at_an_end(f, m):
    """The stray values are masked out, so the scales sit at the very end of an allocation."""
    a, b = (ones(n, 256, dtype=torch.float8_e4m3fn) for n in (m, 256))
    scales = torch.ones(2**28, device="cuda")[-2 * m :].view(2, m).t()
    return f(a, b.t(), scales, ones(2, 256, dtype=torch.float32))


def repetition(f, n):
    x, seen = rows(n, WIDTH), rows(n, WIDTH, dtype=torch.bool)
    f(x, seen, seen, 2 * ones(n))
    return x


def mhc_coefficients(f, n):
    x, one = rows(n, 4, 4096), ones(dtype=torch.float32)
    return f(x, rows(WIDTH, 24) / WIDTH, ones(24, dtype=torch.float32), one, one, one)[0]


def quantised(f, n):
    return f(rows(n, WIDTH, dtype=torch.bfloat16))[0]


def labels(n):
    return torch.zeros(n, dtype=torch.int64, device="cuda")


FLAGGEMS = {
    **dict.fromkeys(("asinh_", "digamma_", "i0", "log1p_", "logit_"), (8, PAST, unary)),
    **dict.fromkeys(("fmin", "hypot"), (8, PAST, binary)),
    "addmv": (8, 130, lambda f, n: f(ones(2**24), rows(n, 2**24).t(), ones(n) / n)),
    "addr": (8, PAST, lambda f, n: f(rows(n, WIDTH), ones(n), ones(WIDTH))),
    "apply_repetition_penalties": (8, PAST, repetition),
    "bmm": (8, GRID, lambda f, n: f(rows(n, 16, 16), rows(n, 16, 16))),
    "cross_entropy_loss": (8, GRID, lambda f, n: f(rows(n, 64), labels(n), None, "none", -1, 0.1)),
    "dropout_backward": (8, PAST, lambda f, n: f(rows(n, WIDTH), rows(n, WIDTH) > 0, 2.0)),
    "fill_scalar_": (8, PAST, lambda f, n: f(rows(n, WIDTH), 2.0)),
    "fill_tensor_": (8, PAST, lambda f, n: f(rows(n, WIDTH), 2 * ones())),
    "group_norm": (4, 3, group_norm_error),
    "group_norm_backward": (4, 3, group_norm_backward_error),
    "log_softmax": (8, PAST, lambda f, n: f(rows(n, WIDTH), 0)[-1:] + math.log(n)),
    "replication_pad1d": (8, GRID, lambda f, n: f(rows(n, 1, 8), [1, 1])),
    "select_scatter": (8, PAST, lambda f, n: f(rows(n, WIDTH), ones(WIDTH), 0, 0)),
}
LIGER = {
    "liger_attn_res": (
        8,
        180_000,
        lambda f, n: f(rows(n, 4, 4096).transpose(0, 1).contiguous(), ones(4096), ones(4096)),
    ),
    "liger_dyt": (8, GRID, lambda f, n: f(rows(n, 64), ones(1), ones(64), ones(64))),
    "liger_mhc_coeffs": (8, PAST, mhc_coefficients),
    "liger_mhc_pre": (8, PAST, lambda f, n: f(rows(n, 4, 4096), rows(n, 4))),
    "liger_mhc_post_res": (
        8,
        PAST,
        lambda f, n: f(rows(n, 4, 4096), rows(n, 4096), rows(n, 4), rows(n, 4, 4)),
    ),
    "liger_rms_norm": (2**15, 2**24 + 16, lambda f, n: f(rows(n, 128), ones(128), 1e-6)),
    "liger_softmax": (8, PAST, lambda f, n: f(rows(n, WIDTH))[-1:] * WIDTH),
    "LigerRopeFunction": (2, 1, rope_error),
}
TORCHAO = {
    "triton_fp8_gemm_1x128_128x1": (256, 2, scales_at_an_end),
    "triton_fp8_blockwise_act_quant_lhs": (128, PAST + 120, quantised),
    "triton_fp8_blockwise_act_quant_rhs": (128, PAST + 120, quantised),
    "triton_fp8_blockwise_weight_quant_rhs": (128, PAST + 120, quantised),
    "triton_fp8_blockwise_act_quant_transposed_lhs": (
        128,
        PAST + 120,
        lambda f, n: quantised(f, n).t(),
    ),
}
CASES = {
    f"{library}.{name}": (module, name, *case)
    for library, module, cases in (
        ("flaggems", "flag_gems", FLAGGEMS),
        ("liger", "liger_kernel.transformers.functional", LIGER),
        ("torchao", "torchao.prototype.blockwise_fp8_training.kernels", TORCHAO),
    )
    for name, case in cases.items()
}


def last_row(case, is_safe):
    module, name, safe, faulty, call = CASES[case]
    return call(getattr(import_module(module), name), safe if is_safe else faulty)[-1].float().cpu()


def fault(case, expected):
    """What goes wrong at the size that is not safe, if anything."""
    try:
        found = last_row(case, is_safe=False)
    except RuntimeError as error:
        return str(error).splitlines()[0]
    if not torch.allclose(found, expected, rtol=0.02, atol=0.02):
        return f"the result is off by {(found - expected).abs().max().item():.3g}"
    return None


if __name__ == "__main__":
    if sys.argv[1:] not in ([name] for name in CASES):
        print(*CASES, sep="\n")
        sys.exit(2)
    sys.exit(fault(sys.argv[1], last_row(sys.argv[1], is_safe=True)))
