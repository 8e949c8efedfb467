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
    def run(candidate, *flags):
        (tmp_path / "old.py").write_text(REFERENCE)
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
