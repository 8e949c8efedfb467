"""Compares the replay with a GPU, on one small kernel for each IR operation and type.

python benchmarks/operations.py [--jobs N] [--only REGEX]
"""

from __future__ import annotations

import argparse
import multiprocessing
import re
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import operation_cases as cases  # noqa: E402


def compare(folder: str, n: int) -> tuple[int, str | None]:
    """The number of lanes compared, and what went wrong."""
    module, case, lanes = load(folder), cases.CASES[n], 0
    try:
        variant = cases.variant_of(module, n)
        for seed, theirs in zip(cases.SEEDS, cases.run_in_triton(module, n, "cuda"), strict=True):
            sure, wrong = cases.disagreement(case, cases.replayed(variant, case, seed)[1], theirs)
            if wrong:
                return lanes, f"{case.name}: seed {seed}, {wrong}"
            lanes += sure
    except Exception as error:
        return lanes, f"{case.name}: {type(error).__name__}: {str(error)[-200:]}"
    return lanes, None


load = cache(cases.load)


def main() -> int:
    import torch
    import triton

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--only", default="", help="the kernels whose code matches")
    options = parser.parse_args()
    chosen = [n for n in cases.comparable("cuda") if re.search(options.only, cases.CASES[n].name)]
    if not torch.cuda.is_available():
        sys.exit("this needs a GPU; tests/refute/test_operations.py uses Triton's interpreter")
    with tempfile.TemporaryDirectory() as folder:
        load(folder)
        with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
            results = pool.map(partial(compare, folder), chosen, chunksize=1)
    problems = [problem for _, problem in results if problem]
    print(*problems, sep="\n")
    print(
        f"{torch.cuda.get_device_name()}, Triton {triton.__version__}: "
        f"{len(results) - len(problems)} of {len(results)} kernels agree, "
        f"over {sum(lanes for lanes, _ in results)} lanes"
    )
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
