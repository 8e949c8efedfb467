"""Liger's cross entropy returns the logits as their own gradient if their last stride is not 1.

Exits 1 if a gradient is wrong. With TRITON_INTERPRET=1 it needs no GPU.
"""

import os
import sys

import torch
import torch.nn.functional as F
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction


def gradient_is_right(name, logits):
    labels, ours, theirs = torch.tensor([1, 2]), logits.clone(), logits.clone()
    LigerCrossEntropyFunction.apply(ours.requires_grad_(), labels, None)[0].backward()
    F.cross_entropy(theirs.requires_grad_(), labels).backward()
    print(f"{name}: grad[0, 0] = {ours.grad[0, 0]:.4f}, expected {theirs.grad[0, 0]:.4f}")
    return torch.allclose(ours.grad, theirs.grad, atol=1e-4)


torch.set_default_device("cpu" if os.environ.get("TRITON_INTERPRET") else "cuda")
right = gradient_is_right("contiguous", torch.full((2, 4), 7.0))
sys.exit(not (gradient_is_right("transposed", torch.full((4, 2), 7.0).T) and right))
