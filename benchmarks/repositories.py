"""Writes a repository of many kernels, each with a node, a launcher and a claim."""

HEAD = """\
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("bench/{name}@1.0")
"""
KERNEL = """

@spec.node("norm_{n}", inputs={{"x": "fp32[T, N]", "w": "fp32[N]"}}, outputs={{"y": "fp32[T, N]"}},
           dims={{"T": (1, 1000), "N": (2, 1024)}})
def reference_{n}(x, w):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + {n}.5e-6) * w


{on_kernel}@triton.jit
def norm_kernel_{n}(X, W, Y, N, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * N + cols
    x = tl.load(X + at, mask=cols < N, other=0.0)
    w = tl.load(W + cols, mask=cols < N, other=0.0)
    tl.store(Y + at, x * tl.rsqrt(tl.sum(x * x) / N + {n}.5e-6) * w, mask=cols < N)


{on_launcher}def norm_{n}(x, w):
    y = torch.empty_like(x)
    norm_kernel_{n}[(x.shape[0],)](x, w, y, x.shape[1], BLOCK=1024)
    return y
"""
ON_KERNEL = '@tfe.implements("bench/{name}@1.0:norm_{n}", grid=("T",))\n'
ON_LAUNCHER = (
    '@tfe.matches("bench/{name}@1.0:norm_{n}", assume=["contiguous(x)", "contiguous(w)"])\n'
)
FUNCTION_EVERY = 5
"""One claim in this many is about the launcher, and the rest are about the kernel."""


def _kernel(name, n):
    is_function = n % FUNCTION_EVERY == FUNCTION_EVERY - 1
    claim = (ON_LAUNCHER if is_function else ON_KERNEL).format(name=name, n=n)
    on_kernel, on_launcher = ("", claim) if is_function else (claim, "")
    return KERNEL.format(n=n, on_kernel=on_kernel, on_launcher=on_launcher)


def write_repository(root, count, one_file):
    """No two kernels are alike, so that no proof can stand for another."""
    (root / "kernels").mkdir(parents=True)
    (root / "theformalera.toml").write_text('[project]\nkernels = ["kernels"]\n')
    files = {"all": range(count)} if one_file else {f"k{n}": [n] for n in range(count)}
    for name, numbers in files.items():
        text = HEAD.format(name=name) + "".join(_kernel(name, n) for n in numbers)
        (root / "kernels" / f"{name}.py").write_text(text)
    return root
