"""A small project of function claims, for the tests of the commands."""

HEAD = "import torch\nimport triton\nimport triton.language as tl\n\nimport theformalera as tfe\n"
KERNEL = """

@triton.jit
def scale_kernel(X, Y, n, factor, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Y + offs, tl.load(X + offs, mask=offs < n) * factor, mask=offs < n)
"""
OPTIONS = 'inputs={"x": "fp32[T]"}, dims={"T": (1, 4096)}'


def function(name="double", reference="lambda x: 2 * x", options=OPTIONS, factor="2.0", first=""):
    return f"""

@tfe.matches({reference}, {options})
def {name}(x):
    {first}
    x = x.contiguous()
    y = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), {factor}, BLOCK=128)
    return y
"""


def claimed(**options):
    return HEAD + KERNEL + function(**options)


def edited(files, name, old, new):
    assert old in files[name]
    return {**files, name: files[name].replace(old, new)}
