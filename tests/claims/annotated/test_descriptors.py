"""`TensorDescriptor`s that are made on the host, in an annotation and in a function."""

import pytest
import torch
from launch_support import load
from triton.tools.tensor_descriptor import TensorDescriptor

from theformalera.results import Settings
from theformalera.run.decision import verify
from theformalera.run.functions.decision import verify_function

SOURCE = """
import torch
from triton.tools.tensor_descriptor import TensorDescriptor

GIVEN = {"inputs": {"x": "fp32[M, N]"}, "dims": {"M": (1, 99), "N": (4, 99)}}
GIVEN["requires"] = ["N % 4 == 0"]
own = tfe.Spec("described@1")
own.node("total", outputs={"y": "fp32[M]"}, **GIVEN)(lambda x: x.sum(1))

@tfe.implements("described@1:total", grid=("M",), bind={"X": tfe.descriptor("x", [1, 128])})
@triton.jit
def k(X, Y):
    tl.store(Y + tl.program_id(0), tl.sum(X.load([tl.program_id(0), 0])))

STRIDES = ["stride(x, 1) == 1", "stride(x, 0) % 4 == 0"]
@tfe.matches(lambda x: x.sum(1), **GIVEN, assume=STRIDES)
def total(x):
    y = torch.empty_like(x[:, 0])
    k[(x.shape[0],)](TensorDescriptor.from_tensor(x, [1, 128]), y)
    return y
"""


def made(old="", new=""):
    assert old in SOURCE
    return load(SOURCE.replace(old, new))


def results(*edit):
    found = made(*edit)
    annotation, claim = found.annotations
    yield verify(annotation, annotation.target, found.module.own.nodes[0], Settings())
    yield verify_function(claim, None, Settings()).result


@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [
        ("", "", [None, None]),
        ("[1, 128])", "[1, 64])", ["MISMATCH", "MISMATCH"]),
        ("[1, 128])", "[1, 128], 'nan')", ["UNDEFINED", "UNDEFINED"]),
        ("N % 4 == 0", "N % 2 == 0", ["ASSERTION", None]),
        ("stride(x, 0) % 4 == 0", "M > 0", [None, "CRASH"]),
        ("from_tensor(x,", "from_tensor(x[:, 1:],", [None, "ASSERTION"]),
        ("return y", "return TensorDescriptor.from_tensor(y, [4]).base", [None, "UNSUPPORTED"]),
    ],
)
def test_verdicts(old, new, reasons):
    assert [result.reason and result.reason.value for result in results(old, new)] == reasons


def test_the_alignment_of_the_tensor_is_listed():
    assert "X starts at a multiple of 16 bytes" in next(results()).inferred


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ('("x", [128])', "needs 2 sizes"),
        ('("x", 128)', "block_shape must be"),
        ('("x", [1, "N"])', "block_shape varies"),
        ('("x", [1, 128], "ones")', "padding must be"),
        ('("N", [1, 128])', "takes a tensor"),
    ],
)
def test_mistakes(new, words):
    result = next(results('("x", [1, 128])', new))
    assert result.reason.value == "ANNOTATION" and words in result.message


def test_the_guard_checks_the_descriptor_and_its_tensor():
    found = made()
    found.annotations.pop()
    found.node = lambda n=0: found.module.own.nodes[0]
    check, x, y = found.guards().check_k, torch.zeros(3, 8), torch.zeros(3)
    check((3,), TensorDescriptor.from_tensor(x, [1, 128]), y)
    wrong = {
        "is a TensorDescriptor": x,
        "block_shape": TensorDescriptor.from_tensor(x, [1, 64]),
        "X.shape": TensorDescriptor(x, [3, 4], [8, 1], [1, 128]),
        "X.strides": TensorDescriptor(x, [3, 8], [4, 1], [1, 128]),
        "pads with zero": TensorDescriptor.from_tensor(x, [1, 128], "nan"),
    }
    for words, given in wrong.items():
        with pytest.raises(Exception, match=words):
            check((3,), given, y)
