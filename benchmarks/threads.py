"""Checks verdicts on the order of one program's threads by running the kernels on a GPU.

    python benchmarks/threads.py [FOLDER ...] [--count N] [--seed N] [--jobs N] [--log FILE]

It verifies generated pairs of accesses, and the cases in the folders. Each that is PROVED is then
mutated to drop each of its barriers. With a GPU, every kernel is run against its spec.
Exits 1 on a false proof, or on a false alarm: a race that is FAILED and goes right in every run.
"""

import argparse
import json
import multiprocessing
import random
import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import torch
from mutation import isolated, load, variants_of
from oracle_inputs import Inputs, Unsuitable
from thread_mutants import mutants
from thread_pairs import pair

from theformalera.core.terms.core import Sort
from theformalera.results import Settings
from theformalera.run.decision import verify

PROGRAMS = 48


class Wide(Inputs):
    """An index may be any that the spec admits, so that it reaches every warp."""

    def _draw(self, tensor, shape, fill):
        return super()._draw(tensor, shape, fill if tensor.sort is Sort.REAL else "huge")


def _verified(path):
    result = verify(*load(path), Settings())
    found = result.counterexample
    return {
        "verdict": result.verdict.value,
        "reason": result.reason and result.reason.value,
        "message": result.message,
        "at": {**found.params, **found.dims} if found else {},
        "aligned": re.findall(r"(\w+) starts at a multiple", " ".join(result.inferred)),
    }


def verified(row):
    found = isolated(_verified, Path(row["path"])) or {"verdict": "UNKNOWN", "reason": "TIMEOUT"}
    return row | {"verdict": "ERROR", "message": found.get("crash", "")} | found


def ran(row):
    """A FAILED kernel runs at its counterexample. Others also run padded, and off alignment."""
    from thread_oracle import wrong_entries

    rng, wrong = random.Random(row["name"]), Counter()
    try:
        variant = rng.choice(variants_of(Path(row["path"])))
        free = [b.name for b in variant.launches[0].buffers if b.name not in row.get("aligned", ())]
        # More rows may need a longer stride, which keeps its alignment.
        wishes = {n: x + 2**13 if "stride" in n else x for n, x in row.get("at", {}).items()}
        named = re.findall(r"with (num_warps)=(\d+)", row["message"])
        options = {name: int(value) for name, value in named}
        ways, largest = [(0, {})], {name: dim.hi for name, dim in variant.dims.items()}
        wishes = {n: x for n, x in largest.items() if x <= 2**12} | wishes | {"M": PROGRAMS}
        if row["verdict"] != "FAILED":
            ways.append((rng.choice((1, 16)), {name: rng.randrange(2) for name in free}))
        for padding, offsets in ways:
            inputs = Wide(variant, wishes, 0, "ties", padding)
            wrong.update(wrong_entries(inputs, offsets, options))
    except (Unsuitable, RuntimeError) as error:
        return row | {"excuse": repr(error)[:200]}
    return row | {"wrong": dict(wrong)}


def classify(row):
    verdict = row["verdict"].lower()
    if verdict == "error":
        return "ERROR"
    if "wrong" not in row:
        return f"{verdict}, not run"
    if verdict == "failed" and row["reason"] != "RACE":
        return "failed for another reason"
    if any(row["wrong"].values()):
        return "FALSE PROOF" if verdict == "proved" else f"{verdict}, and went wrong"
    return "FALSE ALARM" if verdict == "failed" else f"{verdict}, and went right"


def report(title, rows):
    print(f"\n{len(rows)} {title}")
    for name, count in sorted(Counter(map(classify, rows)).items()):
        print(f"{count:6}  {name}")
    if wrong := [row for row in rows if any(row.get("wrong", {}).values())]:
        plain = sum(row["wrong"]["plain"] > 0 for row in wrong)
        print(f"of the {len(wrong)} that went wrong, {plain} did with no warp held back")
    faults = [row for row in rows if classify(row).isupper()]
    for row in faults:
        print(f"{classify(row)}: {row['name']} ({row['kind']}): {row['message']}")
    return bool(faults)


def _written(folder, name, kind, source):
    path = Path(folder, f"{name}.py")
    path.write_text(source)
    return {"name": name, "kind": kind, "path": str(path)}


def _mutated(folder, row):
    source = Path(row["path"]).read_text()
    for n, mutant in enumerate(mutants(source) if row["verdict"] == "PROVED" else ()):
        yield _written(folder, f"{row['name']}_mutant{n}", row["kind"], mutant.applied(source))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, help="folders of cases")
    parser.add_argument("--count", type=int, default=100, help="how many pairs")
    parser.add_argument("--seed", type=int, default=0, help="of the first pair")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--log", type=Path, help="write each result here")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    files = [file for folder in options.folders for file in sorted(folder.glob("*.py"))]
    texts = {file.stem: file.read_text() for file in files}
    forks = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        pairs = map(pair, range(options.seed, options.seed + options.count))
        rows = [_written(folder, p.name, p.kind, p.source) for p in pairs]
        rows += [
            _written(folder, name, "case", text)
            for name, text in texts.items()
            if text.startswith("# expect:") and "# needs:" not in text
        ]
        with forks.Pool(options.jobs) as pool:
            rows = pool.map(verified, rows, 1)
            originals = len(rows)
            rows += pool.map(verified, [m for row in rows for m in _mutated(folder, row)], 1)
        # Only a process that has not touched the GPU can fork one that does.
        if isolated(torch.cuda.is_available):
            with forks.Pool(options.jobs) as pool:
                rows = pool.map(ran, rows, 1)
    if options.log:
        options.log.write_text("".join(json.dumps(row) + "\n" for row in rows))
    faults = report("kernels", rows[:originals]), report("without a barrier", rows[originals:])
    return any(faults)


if __name__ == "__main__":
    sys.exit(main())
