"""Small annotated kernels for the tests of resolution, guards and certificates."""

import importlib.util
import itertools
import math
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from theformalera import annotation, spec
from theformalera.catalog import find
from theformalera.claims.annotated.resolve import problems, resolve
from theformalera.tools.guards.cases import build_cases
from theformalera.tools.guards.module import render_guards

HEAD = """import triton
import triton.language as tl

import theformalera as tfe
from theformalera import layout as L

spec = tfe.Spec("t@1")
MATRIX = {"M": (1, 4), "N": (1, 6)}
BATCH = {"B": (1, 3), "S": (1, 6), "D": 2}
SEQUENCES = {"inputs": {"x": "fp32[B, S, D]", "lens": "i32[B]"}, "lengths": {"S": "lens"}}


def declare(name, **given):
    spec.node(name, **given)(lambda x: x)


declare("copy", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M, N]"}, dims=MATRIX,
        constants={"eps": 1e-6})
declare("wide", inputs={"x": "fp32[M, N]"}, outputs={"y": "fp32[M, N]"},
        dims={"M": (1, 1024), "N": (1, 4096)})
declare("pair", inputs={"x": "fp32[M, N]", "h": "fp32[M, N]"}, outputs={"y": "fp32[M, N]"},
        dims=MATRIX)
declare("pick", inputs={"x": "fp32[M, N]", "ids": "i32[M]", "scale": "fp32", "count": "i32"},
        outputs={"y": "fp32[M]"}, dims=MATRIX,
        requires=["ids == -1 or 0 <= ids < N", "x > 0", "scale > 0", "count >= 1"])
declare("seq", outputs={"y": "fp32[B, S, D]"}, dims=BATCH, **SEQUENCES)
declare("state", inputs={"x": "fp32[B, D]"}, outputs={"y": "fp32[B, D]", "z": "fp32[B]"},
        dims={"B": (1, 3), "D": 2})
"""
_FOLDER = tempfile.TemporaryDirectory()
_SERIAL = itertools.count()


@dataclass
class Made:
    module: ModuleType
    annotations: list

    def node(self, n=0):
        return find(self.annotations[n].target, [self.module.spec])

    def plan(self, n=0):
        return resolve(self.annotations[n], self.node(n))

    def problems(self):
        return problems(self.annotations[0], self.node())

    def guards(self, full=False, inferred=()):
        """The guard module, as if every annotation were proved."""
        cases = []
        for n, made in enumerate(self.annotations):
            plan = self.plan(n)
            cases += build_cases(plan, [inferred] * len(plan.variants), "k.py:1", made.target, "0")
        name = f"guards_{next(_SERIAL)}"
        module = sys.modules[name] = ModuleType(name)
        module.source = render_guards(cases)
        exec(compile(module.source, "guards", "exec"), vars(module))
        module.ENABLED, module.FULL = True, full
        return module


def load(source):
    path = Path(_FOLDER.name) / f"made_{next(_SERIAL)}.py"
    path.write_text(HEAD + textwrap.dedent(source))
    found = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(found)
    annotations, specs = len(annotation.RECORDED), len(spec.DECLARED)
    try:
        found.loader.exec_module(module)
        return Made(module, annotation.RECORDED[annotations:])
    finally:
        del annotation.RECORDED[annotations:], spec.DECLARED[specs:]


def made(target, parameters, given="", above="", body="pass", before="", after="", grid='("M",)'):
    """One kernel named `k`. A parameter that ends in `!` is a constexpr."""
    signature = parameters.replace("!", ": tl.constexpr")
    return load(
        f"{textwrap.dedent(before)}\n@tfe.implements('t@1:{target}', grid={grid}, {given})\n"
        f"{above}\n@triton.jit\ndef k({signature}):\n    {body}\n{textwrap.dedent(after)}\n"
    )


_OPERATIONS = {
    "div": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else a,
    "min": min,
    "max": max,
    "ite": lambda c, a, b: a if c else b,
    "ge": lambda p: p >= 0,
    "eq": lambda p: p == 0,
    "not": lambda p: not p,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
}


def value(term, known):
    """An integer or boolean term's value. `known` has each variable, and each table as a dict."""
    if term.op in ("const", "var"):
        return term.data if term.op == "const" else known[term.data]
    if term.op == "poly":
        return sum(c * math.prod(value(a, known) for a in atoms) for atoms, c in term.data)
    args = tuple(value(arg, known) for arg in term.args)
    return known[term.data].get(args, -99) if term.op == "app" else _OPERATIONS[term.op](*args)


def values(terms, known):
    return tuple(value(term, known) for term in terms)
