"""Report the share of a package's jit functions that `tfe.kernel` loads, and how fast.

python benchmarks/library_loading.py liger_kernel fla vllm
"""

from __future__ import annotations

import argparse
import ast
import gc
import importlib.util
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import theformalera as tfe
from theformalera.claims.library import load
from theformalera.claims.library.definitions import is_jit_definition
from theformalera.claims.library.statements import Outline
from theformalera.errors import AnnotationError


def references(package: str) -> Iterator[str]:
    """Every jit function that a module of the package defines at its top level."""
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise SystemExit(f"{package} is not a package on sys.path")
    folder = Path(next(iter(spec.submodule_search_locations)))
    for file in sorted(folder.rglob("*.py")):
        source = file.read_bytes()
        if b"triton.jit" not in source:
            continue
        parts = file.relative_to(folder.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        nodes = [statement.node for statement in Outline(ast.parse(source)).statements]
        names = [n.name for n in nodes if isinstance(n, ast.FunctionDef) and is_jit_definition(n)]
        yield from (f"{module}:{name}" for name in dict.fromkeys(names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="+")
    parser.add_argument("--verbose", action="store_true", help="print every refusal")
    options = parser.parse_args()
    # Thousands of loads in one process would otherwise time the collector's full passes.
    gc.set_threshold(700, 10, 10**6)
    for package in options.packages:
        seconds, refusals = [], Counter[str]()
        for reference in references(package):
            load.cache_clear()
            start = time.perf_counter()
            try:
                load(tfe.kernel(reference))
                seconds.append(time.perf_counter() - start)
            except AnnotationError as error:
                other_platform = "branch that is not taken" in error.message
                refusals["defined only for another platform" if other_platform else "refused"] += 1
                if options.verbose:
                    print(error.message)
        print(
            f"{package}: {len(seconds)} of {len(seconds) + refusals.total()} loaded, "
            f"median {statistics.median(seconds or [0]) * 1000:.0f} ms, "
            f"slowest {max(seconds, default=0):.2f} s, others: {dict(refusals)}"
        )


if __name__ == "__main__":
    main()
