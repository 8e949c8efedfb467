"""Runs a launch on a GPU, with its warps held back at random, and compares it with the spec.

Left alone, most races go the lucky way. So the compiled PTX is given a wait before each access, of
a length that differs by warp, program and access. Layouts and barriers stay as Triton chose them.
"""

import itertools
import re
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import oracle
import torch
import triton
from oracle_inputs import Unsuitable
from triton.backends.nvidia.compiler import CUDABackend

from theformalera.core.program.steps import Pointer
from theformalera.core.terms.core import Term
from theformalera.core.torch.calling import torch_dtype
from theformalera.nodes import running

RUNS = 3
_ACCESS = re.compile(r"(?m)^\s*(?:@!?%\w+ )?(?:ld\.global|st\.global|cp\.async\.c[ag])\b.*$")
_WAIT = """
{{ .reg .b32 h, t, s; .reg .pred q;
mov.u32 h, %tid.x; shr.u32 h, h, 5; mov.u32 t, %ctaid.x; mad.lo.u32 h, t, 64, h;
mad.lo.u32 h, h, 0x9E3779B1, {salt}; shr.u32 t, h, 15; xor.b32 h, h, t;
mul.lo.u32 h, h, 0x85EBCA6B; shr.u32 h, h, 30; mul.lo.u32 h, h, h; mul.lo.u32 h, h, 1500;
mov.u32 s, %clock;
WAIT: mov.u32 t, %clock; sub.u32 t, t, s; setp.lt.u32 q, t, h;
vote.sync.any.pred q, q, 0xffffffff; @q bra.uni WAIT; }}
"""


def skewed(ptx):
    """Accesses from one line of the source share a wait, so a wide tile stays quick."""
    salts, lines, place, waited = itertools.count(1), [], None, None
    for line in ptx.split("\n"):
        place = line if line.lstrip().startswith(".loc") else place
        if _ACCESS.match(line) and place != waited:
            lines.append(_WAIT.format(salt=next(salts) * 0x61C88647 % 2**32))
            waited = place
        lines.append(line)
    return "\n".join(lines)


@contextmanager
def _compiling(kernel, change):
    make = CUDABackend.make_ptx
    kernel.device_caches.clear()
    with (
        patch.object(CUDABackend, "make_ptx", lambda *given: change(make(*given))),
        triton.knobs.compilation.scope(),
    ):
        triton.knobs.compilation.always_compile = True
        yield


def _wanted(inputs):
    variant = inputs.variant
    given = {name: inputs.of(term) for name, term in variant.scalars.items()}
    for name in variant.node.inputs.keys() - given.keys():
        if name not in inputs.data:
            raise Unsuitable("too large to allocate")
        x, dtype = torch.tensor(inputs.data[name]), variant.tensors[name].dtype
        given[name] = x if x.is_floating_point() else x.to(torch_dtype(dtype))
    dims = {name: inputs.of(term) for name, term in variant.dims.items()}
    return {n: x.double().numpy() for n, x in running.call(variant.node, given, dims).items()}


def _wrong(inputs, wanted, offsets, options):
    """How many entries one launch gets wrong, with its pointers so many elements off alignment."""
    launch, tensors = inputs.launch, {}
    storages = {buffer: oracle.Storage(inputs, buffer, 77.0) for buffer in launch.buffers}
    for buffer, storage in storages.items():
        skipped = offsets.get(buffer.name, 0)
        data = torch.tensor(np.concatenate([storage.data[:skipped], storage.data]))
        tensors[buffer] = data.to(torch_dtype(buffer.dtype)).cuda()[skipped:]
    arguments = {n: x for n, x in (launch.options | options).items() if type(x) is int}
    for name, argument in launch.arguments.items():
        value = tensors[argument.buffer] if isinstance(argument, Pointer) else argument.value
        arguments[name] = inputs.of(value) if isinstance(value, Term) else value
    launch.kernel[tuple(map(inputs.of, launch.grid))](**arguments)
    count = 0
    for buffer, storage in storages.items():
        found = tensors[buffer].double().cpu().numpy()
        for name in storage.cells.keys() & wanted.keys():
            at, checked = storage.cells[name]
            # Inputs are small integers, so a race is off by far more than the type's rounding.
            close = np.isclose(found[at[checked]], wanted[name][checked], 2**-7, 2**-7)
            count += int((~close).sum())
    return count


def wrong_entries(inputs, offsets, options):
    """How many entries were wrong over a few runs: as compiled, and with warps held back."""
    wanted, found = _wanted(inputs), {}
    for way, change in (("plain", str), ("skewed", skewed)):
        with _compiling(inputs.launch.kernel, change):
            found[way] = sum(_wrong(inputs, wanted, offsets, options) for _ in range(RUNS))
    return found
