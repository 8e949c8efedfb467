"""A one-shape test of a function claim, forward and backward, for `peers.py` to run.

It has 128 tokens, dense, in fp32. Each other dim is as near to 128 as the claim allows.
"""

import os
import runpy
import signal
import time

import torch
from torch.utils._pytree import tree_leaves
from triton.language.extra import libdevice
from triton.runtime.autotuner import Autotuner

from theformalera.annotation import RECORDED, Literal
from theformalera.claims.functions.loading import load
from theformalera.claims.library.stand_in import stand_in_gpu
from theformalera.core.torch.calling import torch_dtype
from theformalera.function_claim import LibraryFunction
from theformalera.nodes.types import parse_type
from theformalera.refute.reproduce import language


def loaded(function):
    return load(function) if isinstance(function, LibraryFunction) else function


def _sizes(dims):
    wanted = {"B": 2, "T": 64, "S": 64} if "B" in dims else {}
    spans = {name: span if isinstance(span, tuple) else (span, span) for name, span in dims.items()}
    return {name: min(max(wanted.get(name, 128), lo), hi) for name, (lo, hi) in spans.items()}


def _argument(entry, sizes):
    entry = entry[0] if isinstance(entry, list) else entry
    if isinstance(entry, Literal) or entry in sizes:
        return entry.text if isinstance(entry, Literal) else sizes[entry]
    kind = parse_type(entry, "inputs")
    dtype = torch_dtype(kind.dtype)
    if kind.shape is None:
        return 0.5 if dtype.is_floating_point else 1
    shape = [size.evaluate(sizes) for size in kind.shape]
    return torch.randn(shape) if dtype.is_floating_point else torch.randint(2, shape).to(dtype)


def _both_passes(function, given, options):
    """Its float results, then the gradients that the claim names."""
    own = {name: x.clone() if torch.is_tensor(x) else x for name, x in given.items()}
    leaves = [own[name].requires_grad_() for name in options["grad"]]
    # A function may write to its input, which autograd forbids for a leaf.
    own |= {name: own[name].clone() for name in options["grad"]}
    keywords = {name: own.pop(name) for name in options.get("keywords", ())}
    results = tree_leaves(function(*own.values(), **keywords))
    results = [y for y in results if torch.is_tensor(y) and y.requires_grad]
    values, draws = [y.detach().clone() for y in results], torch.Generator().manual_seed(1)
    incoming = [torch.randn(y.shape, generator=draws, dtype=y.dtype) for y in results]
    return [*values, *torch.autograd.grad(results, leaves, incoming)]


def _keep_one_config():
    """No peer should pay for tuning."""
    start = Autotuner.__init__

    def one(self, *arguments, **options):
        start(self, *arguments, **options)
        self.configs = self.configs[-1:]

    Autotuner.__init__ = one


def _give_libdevice():
    """The interpreter has none, so a test of most libraries' kernels would not run at all."""
    for name in ("rsqrt", "tanh", "exp", "log", "log1p", "expm1", "erf"):
        setattr(libdevice, name, language._library(name))


def is_right(path, limit, pipe, compares):
    """Run the file's first claim, and write its CPU seconds, less imports and the reference's."""
    _keep_one_config()
    _give_libdevice()
    with stand_in_gpu(lambda file: True):
        runpy.run_path(path)
        claim = RECORDED[0]
        function, options = loaded(claim.function), claim.options
        torch.manual_seed(0)
        sizes, entries = _sizes(options["dims"]), options["inputs"] | options.get("keywords", {})
        given = {name: _argument(entry, sizes) for name, entry in entries.items()}
        expected = _both_passes(loaded(claim.reference), given, options)
        signal.setitimer(signal.ITIMER_PROF, limit)
        began = time.process_time()
        pairs = zip(_both_passes(function, given, options), expected, strict=True)
        right = not compares or all(
            torch.allclose(a.float(), b.float(), rtol=2e-2, atol=2e-2) for a, b in pairs
        )
    os.write(pipe, str(time.process_time() - began).encode())
    return right


def timed_proof(subject):
    """A job: the claim's verdict, and the proof's CPU seconds less imports. None with no `grad`."""
    from theformalera.run.jobs import prove

    claim = subject.function_claim
    if claim is None or not claim.options.get("grad") or subject.claim.index:
        return None
    loaded(claim.function), loaded(claim.reference)
    began = sum(os.times()[:4])
    return prove(subject)[0].verdict, sum(os.times()[:4]) - began
