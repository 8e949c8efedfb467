"""`compare`, on files in KernelBench's convention."""

import json
import subprocess
import sys

import pytest

REFERENCE = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.randn(width))

    def forward(self, x):
        return x.relu() + self.bias

def get_inputs():
    return [torch.rand(2**20, 1024)]

def get_init_inputs():
    return [1024]
"""
CANDIDATE = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(x, bias, out):
    i = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    tl.store(out + i, tl.maximum(tl.load(x + i), 0.0) + tl.load(bias + i % 1024))

class ModelNew(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.shift = torch.nn.Parameter(torch.zeros(width))

    def forward(self, x):
        out = torch.empty_like(x)
        kernel[(triton.cdiv(len(x), 2),)](x, self.shift, out)
        return out
"""


@pytest.fixture
def compare(tmp_path):
    def run(candidate, *flags, reference=REFERENCE):
        (tmp_path / "old.py").write_text(reference)
        (tmp_path / "new.py").write_text(candidate)
        command = [sys.executable, "-m", "theformalera", "compare", "old.py", "new.py", *flags]
        done = subprocess.run([*command, "--json", "-"], cwd=tmp_path, capture_output=True)
        return done.returncode, json.loads(done.stdout)["results"]

    return run


def test_a_kernel_may_be_right_only_at_the_given_shapes(compare):
    code, (given, every) = compare(CANDIDATE)
    assert (code, given["scope"], given["verdict"]) == (1, "given", "PROVED")
    assert (every["scope"], every["reason"]) == ("all", "OUT_OF_BOUNDS")
    assert every["domain"]["x_0"] == [1, 2**20]


def test_inputs_take_either_sign_though_the_examples_are_positive(compare):
    code, (given,) = compare(CANDIDATE.replace("0.0)", "-1.0)"), "--given")
    assert (code, given["reason"]) == (1, "MISMATCH")


def test_a_file_without_the_new_model_is_named(compare):
    code, (result,) = compare(REFERENCE)
    assert code == 2 and "new.py has no ModelNew" in result["message"]


@pytest.mark.parametrize(
    ("made", "used", "verdict"),
    [
        ("x.triu()", "x.triu()", "PROVED"),
        ("x.tril()", "x.triu()", "FAILED"),
        ("(x + x.T) / 2", "x.T.contiguous()", "PROVED"),
    ],
)
def test_a_kernel_may_rely_on_the_structure_of_a_matrix(compare, made, used, verdict):
    old = REFERENCE.replace(
        "torch.rand(2**20, 1024)", f"(lambda x: {made})(torch.rand(1024, 1024))"
    )
    new = CANDIDATE.replace("](x, self", f"]({used}, self")
    (given,) = compare(new, "--given", reference=old)[1]
    assert given["verdict"] == verdict, given["message"]


def test_a_dim_that_a_view_fits_only_by_accident_is_not_free(compare):
    old = REFERENCE.replace("x.relu()", "x.view(-1, 1024).relu()").replace("1024)]", "32, 32)]")
    new = CANDIDATE.replace("empty_like(x)", "empty_like(x.flatten(1))")
    assert [*compare(new, reference=old)[1][1]["domain"]] == ["x_0"]
