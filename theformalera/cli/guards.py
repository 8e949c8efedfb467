"""`theformalera guards`."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from theformalera.cli import options
from theformalera.cli.output import complain, counted, say
from theformalera.cli.session import Session, discover, prove, recall, report_faults, run_job
from theformalera.emit.files import write_atomically
from theformalera.project.problems import UsageError
from theformalera.run.proving import Prover
from theformalera.tools.guards.cases import (
    cases_of,
    function_case_of,
    parse_ahead,
    restore_cases,
    restore_function_case,
    sources_of,
)
from theformalera.tools.guards.module import (
    FIRST_LINE,
    by_function,
    by_kernel,
    count_assumptions,
    render_guards,
    require_same,
)


def guards(
    paths: options.Paths = None,
    emit: Annotated[Path | None, options.path("--emit", "FILE", "Write the module.")] = None,
    check: Annotated[
        Path | None, options.path("--check", "FILE", "Exit 1 if this module is out of date.")
    ] = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
    profile: options.Profile = None,
    gpu: options.Gpu = None,
) -> None:
    """Verify, then write a module that checks at run time that a launch or call is proved."""
    file = emit or check
    if file is None or (emit and check):
        raise UsageError("give one of --emit FILE and --check FILE")
    session = Session(paths or (), profile, jobs, timeout, not no_cache, gpus=gpu or ())
    sys.exit(run_guards(session, file, write=emit is not None))


def run_guards(session: Session, file: Path, write: bool) -> int:
    """Write the module, or compare it with what would be written. Return the exit code."""
    if file.suffix != ".py" or file.is_dir():
        raise UsageError(f"{file}: name a .py file, such as kernels/_theformalera_guards.py")
    old = _read(file)
    if write and old and _annotates(old):
        raise UsageError(
            f"{file} holds kernels or specs, so it was not overwritten; name another file"
        )
    with session.pool(file) as pool:
        pool.after_import = parse_ahead
        prover = Prover(pool, session.cache)
        found = discover(prover)
        results = dict(zip(found.claims, prove(prover, found.claims), strict=True))
        proved = [(claim, bool(r.inferred)) for claim, r in results.items() if r.reason is None]
        launched = {c: partial(cases_of, is_bounded=b) for c, b in proved if not c.is_function}
        called = {c: partial(function_case_of, is_bounded=b) for c, b in proved if c.is_function}
        answers, failed = recall(prover, "writing", launched, restore_cases)
        calls, more = recall(prover, "writing", called, restore_function_case)
        code = report_faults(session, pool, [*results.values(), *found.broken, *failed, *more])
        annotated = [claim for claim in found.claims if not claim.is_function]
        cases = [case for own in answers.values() for case in own]
        named = {case.kernel for case in cases}
        namesakes = [c for c in annotated if c not in answers and named & {*c.kernel.split("+")}]
        unproved = run_job(pool, "writing", sources_of, namesakes)[0]
    if found.broken or not (cases or calls):
        why = "a file cannot be imported" if found.broken else "no kernel is proved"
        say(f"✗ {file} was not {'written' if write else 'checked'}: {why}")
        return code
    names = [name for claim in annotated for name in claim.kernel.split("+")]
    try:
        text, kernels = render_guards(cases, names, calls.values()), by_kernel(cases)
        for claim, sources in unproved.items():
            for name, digest in (source for source in sources if source[0] in kernels):
                require_same(kernels[name][0], digest, f"{claim.file}:{claim.line}")
    except UsageError as error:
        complain(str(error))
        return 1 if code == 1 else 2
    counts = {"kernel": len(kernels), "function": len(by_function(calls.values()))}
    summary = "guards for " + " and ".join(counted(n, noun) for noun, n in counts.items() if n)
    summary += f" ({counted(count_assumptions(cases, calls.values()), 'assumption')})"
    if write:
        write_atomically(file, text)
        say(f"✓ wrote {file}: {summary}")
    elif old != text:
        state = "is missing" if old is None else "is out of date"
        say(f"✗ {file} {state}: run `theformalera guards --emit {file}`")
        return 1
    else:
        say(f"✓ {file} is up to date: {summary}")
    if refused := [name for name in dict.fromkeys(names) if name not in kernels]:
        say(f"✗ with no proof, the guards of {', '.join(refused)} reject every launch")
    covered = {claim.kernel for claim in calls}
    functions = (claim.kernel for claim in found.claims if claim.is_function)
    if refused := [name for name in dict.fromkeys(functions) if name not in covered]:
        say(f"✗ there is no guard for {', '.join(refused)}, so `guarded` turns each away")
    return code


def _annotates(source: str) -> bool:
    calls = ("implements(", "pipeline(", "matches(", "safe(", "Spec(", ".model(", "triton.jit")
    return not source.startswith(FIRST_LINE) and any(call in source for call in calls)


def _read(file: Path) -> str | None:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
