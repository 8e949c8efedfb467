"""Lists the kernels of a package from its source, which is not run."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from theformalera.claims.library.definitions import is_jit_definition
from theformalera.project import reads
from theformalera.tools.audit.model import Definition
from theformalera.tools.audit.planning import package_of
from theformalera.tools.audit.recording import Recording


def _files(recording: Recording) -> Iterator[Path]:
    """Those of each package that launched a kernel, or that is the user's own and defined one."""
    own = (file for file in recording.defined if not reads.is_installed(file))
    launched = (launch.kernel.file for launch in recording.launches)
    for package in sorted({package_of(file) for file in {*own, *launched} if os.path.isfile(file)}):
        if package.is_dir():
            yield from sorted(package.rglob("*.py"))
        else:
            yield from (
                [package]
                if reads.is_installed(str(package))
                else sorted(package.parent.glob("*.py"))
            )


def kernels_in(files: Iterable[Path]) -> list[Definition]:
    """A jit function that returns a value is a helper, as is one that only other ones name."""
    found, inside, launched = list[Definition](), set[str](), set[str]()
    for file in dict.fromkeys(files):
        with suppress(OSError, SyntaxError, ValueError):
            source = file.read_bytes()
            for node in ast.walk(ast.parse(source)) if b"jit" in source else ():
                if isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript):
                    launched.add(ast.unparse(node.func.value).rpartition(".")[2])
                if not (isinstance(node, ast.FunctionDef) and is_jit_definition(node)):
                    continue
                body = [x for statement in node.body for x in ast.walk(statement)]
                inside |= {x.id for x in body if isinstance(x, ast.Name)}
                inside |= {x.attr for x in body if isinstance(x, ast.Attribute)}
                returns = any(isinstance(x, ast.Return) and x.value for x in body)
                is_numba = any("numba" in ast.unparse(d) for d in node.decorator_list)
                if not (returns or is_numba) and b"triton" in source:
                    found.append(Definition(str(file), node.decorator_list[0].lineno, node.name))
    return [kernel for kernel in found if kernel.name in launched or kernel.name not in inside]


def unreached(recording: Recording) -> list[Definition]:
    reached = {launch.kernel for launch in recording.launches}
    return [kernel for kernel in kernels_in(_files(recording)) if kernel not in reached]
