"""Runs `compare` on kernels that models wrote for KernelBench, and that passed their own test.

    python benchmarks/llmkernel.py CHECKOUT --log FILE [--count N] [--seconds S] [--retry]

CHECKOUT is github.com/Alisehen/LLMKernel at commit d078a38, and llmkernel.tsv lists the pairs. They
are taken in a seeded order, so each prefix is a fair sample. A run resumes from its log, which
llmkernel_check.py takes to a GPU.
"""

import argparse
import json
import os
import random
import re
import resource
import signal
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import measure

from theformalera.emit.reproducers import write_reproducers
from theformalera.project.claims import Failure
from theformalera.project.files import open_pair
from theformalera.run import jobs
from theformalera.run.pool import PRELOAD, Pool

PAIRS = Path(__file__).with_suffix(".tsv")
SCOPES = ("given", "all")
DECIDED = ("PROVED", "FAILED")


def prove_within(seconds, subject):
    """The limit is on processor time, so that a busy machine changes no verdict."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    began = time.process_time()
    result, _ = jobs.prove(subject)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    options = subject.annotation.options
    inputs = {name: x if isinstance(x, str) else None for name, x in options["inputs"].items()}
    claim = {"inputs": inputs, "dims": options["dims"], "requires": options["requires"]}
    hooks = subject.annotation.reference._forward_pre_hooks.values()
    claim["forms"] = [pair for hook in hooks for pair in hook.args[0].items()]
    return replace(result, seconds=time.process_time() - began), {"memory": memory, **claim}


def rows_of(pool, pair, scopes, seconds):
    # Workers find a job by its module's name, which cannot be `__main__`.
    from llmkernel import prove_within

    reference, candidate = map(Path, pair)
    pool.reset(open_pair(reference, candidate, scopes, None))
    found = pool.discover()
    answers = pool.map(partial(prove_within, seconds), found.claims)
    outcomes = [
        (claim.result(answer), {}) if isinstance(answer, Failure) else answer
        for claim, answer in zip(found.claims, answers, strict=True)
    ] or [(found.broken[0], {})] * len(scopes)
    for scope, (result, more) in zip(scopes, outcomes, strict=True):
        row = {"pair": pair, "scope": scope, "verdict": result.verdict.value, **more}
        row |= {"reason": result.reason and result.reason.value, "message": result.message}
        row["seconds"] = round(result.seconds, 2)
        if "SIGPROF" in result.message:
            row |= {"verdict": "UNKNOWN", "reason": "TIMEOUT", "message": "", "seconds": seconds}
        folder = Path("reproducers", candidate.stem, scope)
        for script in write_reproducers([result], folder, pool.project.root).values():
            row["reproducer"] = str(script)
        yield row


def read_log(log):
    """The latest row for each pair and scope."""
    rows = map(json.loads, log.read_text().splitlines() if log.exists() else ())
    return {(*row["pair"], row["scope"]): row for row in rows}


def cause(row):
    """A message, less what is particular to one kernel."""
    text = re.sub(r"\([^()]*\)|\[.*?\]| with [A-Z_]+=.*|, (but|and) .*", "", row["message"])
    return f"{row['reason']}: {' '.join(re.sub(r'[0-9]+', 'N', text).split())[:90]}"


def report(rows):
    verdicts = ("PROVED", "FAILED", "UNKNOWN", "ERROR")
    table = []
    for scope in SCOPES:
        own = [row for row in rows if row["scope"] == scope]
        counts = Counter(row["verdict"] for row in own)
        decided = sum(counts[verdict] for verdict in DECIDED) / len(own)
        table.append([scope, len(own), *(counts[v] for v in verdicts), f"{decided:.1%}"])
    measure.print_table(["Shapes", "Pairs", *verdicts, "Decided"], table)
    failed = Counter((row["reason"], row["scope"]) for row in rows if row["verdict"] == "FAILED")
    reasons = dict.fromkeys(reason for (reason, _), _ in failed.most_common())
    measure.print_table(
        ["FAILED", *SCOPES], [[r, *(failed[r, s] for s in SCOPES)] for r in reasons]
    )
    causes = Counter(cause(row) for row in rows if row["verdict"] not in DECIDED)
    measure.print_table(["Not decided", "Results"], causes.most_common(25))
    seconds = Counter()
    for row in rows:
        seconds[tuple(row["pair"])] += row["seconds"]
    print(f"Median processor time of a pair: {statistics.median(seconds.values()):.1f} s")
    print(f"Peak memory of a worker: {max(row.get('memory', 0) for row in rows)} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--count", type=int, help="only the first pairs")
    parser.add_argument("--seconds", type=float, default=10, help="of processor time, for a result")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--retry", action="store_true", help="run again what was not decided")
    options = parser.parse_args()
    log, pairs = options.log.resolve(), [x.split("\t") for x in PAIRS.read_text().splitlines()[1:]]
    random.Random(0).shuffle(pairs)
    pairs, done = pairs[: options.count], read_log(log)
    os.chdir(options.checkout)
    if missing := [path for pair in pairs for path in pair if not Path(path).is_file()]:
        parser.error(f"{options.checkout} has no {missing[0]}: check out commit d078a38")
    done = {key for key, row in done.items() if row["verdict"] in DECIDED or not options.retry}
    queue = iter([(p, [s for s in SCOPES if (*p, s) not in done]) for p in pairs])

    def work(_):
        first = open_pair(*map(Path, pairs[0]), SCOPES, None)
        preload = (*PRELOAD, "torch._dynamo", "theformalera.run.functions.decision")
        with Pool(first, 1, 20 * options.seconds, preload) as pool, open(log, "a", 1) as file:
            for pair, scopes in queue:
                for row in rows_of(pool, pair, tuple(scopes), options.seconds) if scopes else ():
                    file.write(json.dumps(row) + "\n")

    with ThreadPoolExecutor(options.jobs) as threads:
        list(threads.map(work, range(options.jobs)))
    measure.print_machine()
    report([row for row in read_log(log).values() if row["pair"] in pairs])


if __name__ == "__main__":
    main()
