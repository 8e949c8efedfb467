"""Mutates proved kernels, verifies each mutant, and checks the verdict by running it.

    python benchmarks/mutation.py FOLDER [FOLDER ...] [--count N] [--seed N] [--jobs N] [--log FILE]
        [--kinds KIND ...]

A case is a file with one annotation that opens with `# expect: PROVED`. It is used if it is proved
and the oracle can run it. A PROVED or UNKNOWN mutant is run at several shapes, and a FAILED one at
its counterexample. A fault counts only where the unmutated kernel passes the same run. Runs are in
fp32, but a PROVED mutant is also run in its own types on straining inputs, and a FAILED · PRECISION
one on its witness. In a file with a function claim, the launchers are mutated instead, and the
function is called in fp32.

Exits 1 on a false proof or a false alarm.
"""

import argparse
import importlib.util
import itertools
import json
import multiprocessing
import os
import pickle
import random
import re
import signal
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import oracle
import oracle_functions
import torch
from mutants import mutants
from oracle_inputs import FILLS, STRAINING, Inputs, Unsuitable

from theformalera import annotation, catalog, spec
from theformalera.claims.annotated.resolve import resolve
from theformalera.function_claim import FunctionClaim
from theformalera.refute.scenarios.admission import drawn_tensors
from theformalera.refute.state.world import World
from theformalera.results import Settings
from theformalera.run import warm_up  # noqa: F401 (forked processes inherit what it loads)
from theformalera.run.decision import verify
from theformalera.run.functions.decision import verify_function

SECONDS = 15
"""Of processor time, for each verification and for each check."""
SIZES = (1, 2, 3, 5, 16, 17, 33, 64, 70, 130, 257, 1025, 2100)
SHAPES = 6


def isolated(function, *args):
    """Call a function in a process of its own. None if that runs out of time."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.setitimer(signal.ITIMER_PROF, SECONDS)
            try:
                result = function(*args)
            except Exception as error:
                result = {"crash": repr(error)[:200]}
            with open(writing, "wb") as pipe:
                pickle.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(data) if data else None


def load(path):
    """A file's annotation, its first target, and that node."""
    specs = len(spec.DECLARED)
    found = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    made = annotation.RECORDED[-1]
    if isinstance(made, FunctionClaim):
        return made, None, None
    target = made.target if isinstance(made.target, str) else made.target[0]
    return made, target, catalog.find(target, spec.DECLARED[specs:])


def verdict_of(path):
    made, target, node = load(path)
    if target is None:
        result = verify_function(made, None, Settings()).result
    else:
        result = verify(made, target, node, Settings())
    found, message = result.counterexample, result.message.replace(str(path), "line")
    example = found and {"at": {**found.params, **found.dims}, "program": found.program}
    reason = result.reason and result.reason.value
    if reason == "PRECISION" and target:
        example["script"] = found.script
    return {
        "verdict": result.verdict.value,
        "reason": reason,
        "message": message,
        "example": example,
        "seconds": round(time.process_time(), 2),
    }


def variants_of(path):
    made, _, target = load(path)
    return resolve(made, target).variants


def outcome(variants, wishes, seed, fill, padding, junk, program=None, slack=None):
    """True if the run passes, its fault if it has one, and Unsuitable if it cannot be made."""
    named = [v for v in variants if all(wishes.get(n, x) == x for n, x in v.label.items())]
    failure = Unsuitable("no variant")
    for variant in random.Random(seed).sample(named or variants, len(named or variants)):
        try:
            inputs = Inputs(variant, wishes, seed, fill, padding, oracle.Run.own_types)
        except Unsuitable as error:
            failure = error
            continue
        try:
            oracle.Run(inputs, junk, program, slack)
        except oracle.Fault as fault:
            return (
                f"{fault} at {inputs.values} with {fill if isinstance(fill, str) else 'its'} inputs"
            )
        except Unsuitable as error:
            return error
        return True
    return failure


def shapes(variants, rng):
    """Runs at small shapes on both sides of common block sizes, with one long dim at most."""
    for n in itertools.count():
        dims = rng.choice(variants).dims
        free = [name for name, dim in dims.items() if dim.op == "var"]
        long = rng.choice(free) if free and n else None
        wishes = {
            name: min(max(rng.choice(SIZES[: None if name == long else 6]), dim.lo), dim.hi)
            for name, dim in dims.items()
            if name in free
        }
        fill, junk = ("normal", "ties", "negative")[n % 3], (float("nan"), 1e30)[n % 2]
        yield wishes, rng.randrange(2**31), fill, rng.choice((0, 3, 16)), junk


def is_function(path):
    return "tfe.implements(" not in path.read_text()


def check(original, path, example, seed):
    """The fault that a run shows, if any, how many runs pass, and why others were not made."""
    oracle.install()
    if is_function(path):
        return oracle_functions.check(lambda: load(path)[0], example and example["at"], seed)
    variants = variants_of(path)
    control = variants_of(original) if path != original else []
    if example:
        ways = enumerate(itertools.product([*FILLS] * 2, (float("nan"), 1e30)), seed)
        runs = ((example["at"], n, f, 0, junk, example["program"]) for n, (f, junk) in ways)
    else:
        runs = itertools.islice(shapes(variants, random.Random(seed)), 4 * SHAPES)
    passed, excuse = 0, None
    for given in runs:
        found = outcome(variants, *given)
        if isinstance(found, str):
            if not isinstance(outcome(control, *given), str):
                return {"fault": found, "passed": passed}
            excuse = "the unmutated kernel fails the same run in fp32"
        elif found is True:
            passed += 1
        else:
            excuse = str(found)
        if (passed == SHAPES and not example) or (example and isinstance(found, Unsuitable)):
            break
    return {"fault": None, "passed": passed, "excuse": excuse}


def slightly(expected):
    """What a witness must exceed, whatever the spec's radius."""
    return np.abs(expected) / 64 + 2.0**-20


def grossly(expected):
    """What no honest rounding comes near."""
    return np.abs(expected).max(initial=0) / 4 + 2.0**-10


def check_witness(path, example):
    """Run a mutant in its own types on the inputs of its witness."""
    variants, names = variants_of(path), {"__name__": "witness", "__file__": str(path)}
    exec(example["script"], names)
    label, scenario = names["RECORD"].variant, names["SCENARIO"]
    variant = next(v for v in variants if {n: str(x) for n, x in v.label.items()} == label)
    world = World(variant, scenario)
    data = {t.name: world.whole(t) for t in drawn_tensors(variant)}
    oracle.install(own_types=True)
    found = outcome([variant], scenario.values, 0, data, 0, np.nan, None, slightly)
    if isinstance(found, str):
        return {"fault": found, "passed": 0}
    return {"fault": None, "passed": found is True, "excuse": None if found is True else str(found)}


def strain(original, path, seed):
    """A gross fault in a mutant's own types, where the unmutated kernel is nearly exact."""
    variants, control = variants_of(path), variants_of(original)
    oracle.install(own_types=True)
    runs = zip(STRAINING * 2, shapes(variants, random.Random(seed)), strict=False)
    passed = 0
    for fill, (wishes, draws, *_) in runs:
        given = wishes, draws, fill, 0, np.nan, None
        found = outcome(variants, *given, grossly)
        if isinstance(found, str) and outcome(control, *given, lambda x: grossly(x) / 16) is True:
            return {"fault": f"in its own types, {found}"}
        passed += found is True
    return {"strained": passed}


def run_of(case, path, row, seed):
    if is_function(path):
        return isolated(check, case, path, row.get("example"), seed)
    if row["reason"] == "PRECISION":
        return isolated(check_witness, path, row.pop("example"))
    ran = isolated(check, case, path, row.get("example"), seed)
    if ran and row["verdict"] == "PROVED" and not ran.get("fault"):
        ran |= isolated(strain, case, path, seed) or {}
    return ran


def unusable(case):
    """Why a case cannot be mutated, or None."""
    found = isolated(check, case, case, None, 0) or {"crash": "too slow to run"}
    if found.get("passed", 0) < 3 or found["fault"]:
        return found.get("crash") or found["fault"] or found["excuse"]
    return None if (isolated(verdict_of, case) or {}).get("verdict") == "PROVED" else "not proved"


def classify(row):
    verdict, ran = row["verdict"], row["run"]
    if verdict == "PROVED":
        return "FALSE PROOF" if ran.get("fault") else "proved" if ran.get("passed") else "unchecked"
    if verdict == "UNKNOWN":
        return "unknown, faulty" if ran.get("fault") else "unknown, no fault seen"
    if ran.get("fault"):
        return "failed, fault seen"
    # The interpreter ignores hints, and wraps in silence.
    is_visible = row["reason"] not in ("ASSERTION", "OVERFLOW", *ran.get("blind_to", ()))
    is_clean = ran.get("passed") and not ran["excuse"]
    return "FALSE ALARM" if is_visible and is_clean else "failed, beyond the oracle"


def trial(job):
    name, case, mutant, seed = job
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{case.stem}_mutant.py")
        path.write_text(mutant.applied(case.read_text()))
        row = isolated(verdict_of, path) or {"verdict": "UNKNOWN", "reason": "TIMEOUT"}
        row = {"name": name, "kind": mutant.kind, "message": "", **row}
        if "crash" in row:
            return row | {"class": "CRASH"}
        if row["verdict"] == "ERROR" or row["reason"] in ("COMPILE", "VACUOUS"):
            return row | {"class": "rejected"}
        row["run"] = run_of(case, path, row, seed) or {"excuse": "time"}
    return row | {"class": classify(row)}


def jobs_of(cases, seed, kinds=None):
    """Every mutant, a case at a time in turn, so that each prefix is a fair sample."""
    queues = []
    for case in cases:
        found = [m for m in mutants(case.read_text()) if not kinds or m.kind in kinds]
        random.Random(f"{seed}{case.name}").shuffle(found)
        queues.append(
            [
                (f"{case.name}:{m.line}:{m.span[0]}: {m.old} -> {m.new}", case, m, seed)
                for m in found
            ]
        )
    return [job for turn in itertools.zip_longest(*queues) for job in turn if job]


def report(rows):
    counts = Counter(row["class"] for row in rows)
    for row in rows:
        if row["class"].isupper() or row["class"].startswith("un"):
            seen = row.get("crash") or row["run"].get("fault") or ""
            print(f"{row['class']}: {row['name']}\n    {row['message']}\n    {seen}".rstrip())
    print(f"\n{len(rows) - counts['rejected']} mutants, and {counts.pop('rejected', 0)} rejected")
    for name, count in sorted(counts.items()):
        print(f"{count:6}  {name}")
    witnessed = [row["class"] for row in rows if row.get("reason") == "PRECISION"]
    strained = sum(bool(row.get("run", {}).get("strained")) for row in rows)
    print(f"FAILED · PRECISION: {len(witnessed)}, seen: {witnessed.count('failed, fault seen')}")
    print(f"PROVED, and run in their own types: {strained}")
    print(f"false proofs: {counts['FALSE PROOF']}, false alarms: {counts['FALSE ALARM']}")
    failed = counts["failed, fault seen"] + counts["failed, beyond the oracle"]
    missed, unclear = counts["unknown, faulty"], counts["unknown, no fault seen"]
    if failed:
        print(f"FAILED, of the faulty mutants: {failed / (failed + missed):.1%}")
        print(f"  if every UNKNOWN is faulty: {failed / (failed + missed + unclear):.1%}")
    return any(name.isupper() for name in counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="folders of cases, or cases")
    parser.add_argument("--count", type=int, default=100, help="how many mutants that compile")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", help="only these edits, such as narrow and shift")
    parser.add_argument("--log", type=Path, help="append each result here, and resume from it")
    options = parser.parse_args()
    files = [f for p in options.paths for f in (sorted(p.glob("*.py")) if p.is_dir() else [p])]
    cases = [
        f.resolve()
        for f in files
        if re.match(r"# expect: PROVED", text := f.read_text())
        and len(re.findall(r"tfe\.(implements|matches|safe)\(", text)) == 1
        and "# needs:" not in text
    ]
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    entries = list(map(json.loads, logged))
    skipped = {e["case"]: e["why"] for e in entries if "case" in e}
    rows = [e for e in entries if "class" in e]
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with (
        multiprocessing.get_context("fork").Pool(options.jobs) as pool,
        open(options.log or os.devnull, "a", buffering=1) as log,
    ):
        new = [case for case in cases if case.name not in skipped]
        for case, why in zip(new, pool.imap(unusable, new), strict=True):
            skipped[case.name] = why
            print(json.dumps({"case": case.name, "why": why}), file=log)
        usable = [case for case in cases if skipped[case.name] is None]
        print(f"{len(usable)} of {len(cases)} cases are used")
        for why, count in Counter(filter(None, skipped.values())).most_common():
            print(f"{count:6}  left out: {why}")
        if not usable:
            parser.error("there is no case to mutate")
        done = {row["name"] for row in rows}
        jobs = (job for job in jobs_of(usable, options.seed, options.kinds) if job[0] not in done)
        while (wanted := options.count - sum(row["class"] != "rejected" for row in rows)) > 0:
            if not (batch := list(itertools.islice(jobs, wanted))):
                break
            for row in pool.imap_unordered(trial, batch):
                rows.append(row)
                print(json.dumps(row), file=log)
    return report(rows)


if __name__ == "__main__":
    sys.exit(main())
