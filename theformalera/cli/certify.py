"""`theformalera certify`."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from theformalera.cli import options, output
from theformalera.cli.output import counted, say
from theformalera.cli.session import Session, discover, prove, report_faults, run_job
from theformalera.emit.files import write_atomically
from theformalera.emit.templates import render_template
from theformalera.project import reads
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.config import find_config
from theformalera.project.problems import UsageError
from theformalera.results import Reason, Result
from theformalera.run.jobs import identify
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.tools.certificates import jobs as certifying
from theformalera.tools.certificates import statement
from theformalera.tools.certificates.changes import changes, keyed
from theformalera.tools.certificates.jobs import Stated
from theformalera.tools.certificates.statement import PROVED_KEYS, Damaged, Json
from theformalera.tools.certificates.unchanged import Unchanged

FILE_NAME = "certificate.json"
_NO_CVC5 = "--recheck needs cvc5 to confirm Z3's answers: pip install cvc5"
_RECHECK_SLOWDOWN = 4


def certify(
    paths: options.Paths = None,
    out: Annotated[
        Path | None, options.path("--out", "DIR", "Where to write. Default: certificates/.")
    ] = None,
    check: Annotated[
        Path | None,
        options.path("--check", "FILE", "Exit 1 if the tree no longer matches this certificate."),
    ] = None,
    recheck: Annotated[
        bool, options.switch("--recheck", "Prove afresh, and have cvc5 confirm Z3's answers.")
    ] = False,
    key: Annotated[
        Path | None,
        options.path("--key", "FILE", "An Ed25519 key: sign with it, or with --check, verify."),
    ] = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
    profile: options.Profile = None,
    gpu: options.Gpu = None,
) -> None:
    """Verify, then write a release certificate; or check one against the tree."""
    if out is not None and check is not None:
        raise UsageError("--check writes nothing, so it takes no --out")
    session = Session(paths or (), profile, jobs, timeout, not no_cache, gpus=gpu or ())
    if check is None:
        sys.exit(write_certificate(session, out, key, recheck))
    sys.exit(check_certificate(session, check, key, recheck))


def write_certificate(session: Session, out: Path | None, key: Path | None, recheck: bool) -> int:
    if key is not None:
        from theformalera.tools.certificates import signing

        signer = signing.read_key(key, to_sign=True)
    if recheck and not _has_cvc5():
        raise UsageError(_NO_CVC5)
    with session.pool() as pool:
        file = (out or Path(os.path.relpath(pool.project.root / "certificates"))) / FILE_NAME
        prover = Prover(pool, session.cache)
        found = discover(prover)
        paths = [os.path.relpath(path, pool.project.root) for path in session.paths]
        is_plain = not (key or recheck or found.broken)
        cache = prover.cache if is_plain else None
        unchanged = cache and Unchanged(cache, pool, found.claims, paths, file)
        if unchanged and (summary := unchanged.summary()):
            say(f"✓ {file} and {file.with_suffix('.md').name} are up to date: {summary}")
            return 0
        stated, unstated = run_job(pool, "reading", certifying.state, found.claims)
        prover.identities = {claim: one.identity for claim, one in stated.items()}
        results = _prove(prover, found.claims, recheck)
        code = report_faults(session, pool, [*results.values(), *found.broken])
        code = code or report_faults(session, pool, [*unstated, *_unpinned(prover, stated)])
    if code:
        say("✗ nothing was certified: every result must be PROVED")
        return code
    sources = dict.fromkeys(item for claim in stated.values() for item in claim.sources.items())
    for name, source in sources:
        if reads.observe(f"file:{source.path}") != source.state:
            raise UsageError(f"{name} changed during the run, so nothing was certified; run again")
    proved = [(stated[claim], statement.proved_part(results[claim])) for claim in found.claims]
    document = statement.build(pool.project, paths, proved)
    text = statement.dumps(document)
    if key is not None:
        text = statement.dumps(signing.sign(text.encode(), signer))
    _write_both(file, text, _page(document))
    if unchanged:
        subjects = {f"file:{source.path}": source.state for _, source in sources}
        read = [subjects, *(one.identity.reads for one in stated.values())]
        unchanged.note(read, _summary(document))
    say(
        f"✓ wrote {file} and {file.with_suffix('.md').name}: {_summary(document)}"
        + ", signed" * bool(key)
    )
    return 0


def _unpinned(prover: Prover, stated: Mapping[ClaimId, Stated]) -> Iterator[Result]:
    """A result for each claim whose proof may be of something else than its fingerprint says."""
    for claim, one in stated.items():
        if one.untraced:
            message = f"it is proved, but a certificate cannot pin down its code: {one.untraced}"
            yield claim.result(Failure(Reason.UNSUPPORTED, prover.pool.project.shorten(message)))
    # A proof's own terms can change the form of later ones, so a difference is looked at again.
    expected = {claim: one.identity.fingerprint for claim, one in stated.items()}
    odd = [
        claim for claim, value in prover.proved_as.items() if value != expected.get(claim, value)
    ]
    for claim, again in zip(odd, prover.pool.map(identify, odd), strict=True):
        if isinstance(again, Failure) or again.fingerprint != expected[claim]:
            message = "its meaning changed during the run: a file was edited, or it is random"
            yield claim.result(Failure(Reason.INCOMPLETE, message))


def _write_both(file: Path, text: str, page: str) -> None:
    """The page is put back if the certificate cannot be written, so that the two agree."""
    beside = file.with_suffix(".md")
    old = beside.read_text("utf-8", errors="replace") if beside.is_file() else None
    write_atomically(beside, page)
    try:
        write_atomically(file, text)
    except BaseException:
        if old is None:
            beside.unlink()
        else:
            write_atomically(beside, old)
        raise


def _page(document: Json) -> str:
    return render_template("certificate.md.j2", statement=document)


def _summary(document: Json) -> str:
    results = document["predicate"]["results"]
    kernels = {(result["file"], result["kernel"]) for result in results}
    return f"{counted(len(results), 'result')} for {counted(len(kernels), 'kernel')}"


def _has_cvc5() -> bool:
    return importlib.util.find_spec("cvc5") is not None


def _prove(prover: Prover, claims: Sequence[ClaimId], confirm: bool) -> dict[ClaimId, Result]:
    """With `confirm`, a result is PROVED only if cvc5 agrees with each answer that it rests on."""
    if not confirm:
        return dict(zip(claims, prove(prover, claims), strict=True))
    prover.pool.timeout *= _RECHECK_SLOWDOWN
    answers, failed = run_job(prover.pool, "proving again", certifying.recheck, claims)
    results = dict(zip((claim for claim in claims if claim not in answers), failed, strict=True))
    for claim, answer in answers.items():
        results[claim] = answer.result
        if answer.result.reason is None and (answer.disputed or answer.undecided):
            message = (
                f"of the queries that Z3 found unsatisfiable, cvc5 satisfies {answer.disputed}, "
                f"cannot decide {answer.undecided} and confirms {answer.confirmed}"
            )
            results[claim] = replace(answer.result, reason=Reason.INCOMPLETE, message=message)
    confirmed = sum(answer.confirmed for answer in answers.values())
    asked = confirmed + sum(answer.disputed + answer.undecided for answer in answers.values())
    say(f"{'✓' if confirmed == asked else '?'} cvc5 confirmed {confirmed} of Z3's {asked} answers")
    return results


def _read(file: Path, key: Path | None) -> tuple[Json, str | None, bool]:
    """The statement, why its signature is not good, and whether it has one."""
    try:
        document = statement.loads(file.read_bytes())
        signed = "payload" in document or "signatures" in document
        if not signed and key is None:
            return statement.validate(document), None, False
        from theformalera.tools.certificates import signing

        verifier = None if key is None else signing.read_key(key, to_sign=False)
        if not signed:
            return statement.validate(document), "it is not signed", False
        envelope = signing.open_envelope(document)
        if verifier is not None and not signing.is_signed_by(envelope, verifier):
            return {}, f"it has no valid signature by the key {key}", True
        return statement.validate(statement.loads(envelope.payload)), None, True
    except OSError as error:
        raise UsageError(f"--check {file}: {error.strerror}") from None
    except Damaged as error:
        raise UsageError(f"{file} is damaged, or is not a certificate: {error}") from None


def _stale(file: Path, lines: Sequence[str]) -> int:
    say(f"✗ {file} is stale:")
    for line in lines:
        say(f"    {line}")
    say("  run `theformalera certify` again")
    return 1


def check_certificate(session: Session, file: Path, key: Path | None, recheck: bool) -> int:
    file = file / FILE_NAME if file.is_dir() else file
    old, unsigned, signed = _read(file, key)
    if unsigned:
        say(f"✗ {file}: {unsigned}")
        return 1
    scope, config = old["predicate"]["scope"], find_config(Path.cwd())
    if config is None and not session.paths and not scope["paths"]:
        session = replace(session, start=file.absolute().parent)
    recorded = [(config.parent if config else Path.cwd()) / path for path in scope["paths"]]
    if not session.paths and (missing := [p for p in recorded if not p.exists()]):
        return _stale(file, [f"{os.path.relpath(path)} no longer exists" for path in missing])
    profile = session.profile or scope.get("profile")
    session = replace(session, paths=session.paths or recorded, profile=profile)
    session = replace(session, gpus=session.gpus or scope.get("gpus", ()))
    with session.pool() as pool:
        prover = Prover(pool, session.cache and not recheck)
        with output.progress("reading"):
            found = prover.discover()
        stated, unstated = run_job(pool, "reading", certifying.state, found.claims)
        if report_faults(session, pool, [*unstated, *found.broken]):
            return _stale(file, ["the annotations above can no longer be read"])
        lines = _compare(pool, old, stated, _certified(old, stated), file)
        if lines:
            return _stale(file, lines)
        if recheck:
            results = _prove(prover, found.claims, confirm=_has_cvc5())
            if code := report_faults(session, pool, list(results.values())):
                say(f"✗ {file} matches the tree, but its proofs were not all repeated")
                return code
            proved = {claim: statement.proved_part(result) for claim, result in results.items()}
            if lines := _compare(pool, old, stated, proved, file):
                return _stale(file, lines)
    if recheck and not _has_cvc5():
        raise UsageError(f"{file} was proved again, but by Z3 alone. {_NO_CVC5}")
    notes = ["proved again"] * recheck
    notes += ["signature verified" if key else "signature not checked: pass --key"] * signed
    say(f"✓ {file} matches the tree: {', '.join([_summary(old), *notes])}")
    return 0


def _certified(old: Json, stated: Mapping[ClaimId, Stated]) -> dict[ClaimId, Json]:
    """What the certificate says that each claim's proof found, as far as that can be so."""
    entries, parts = keyed(old["predicate"]["results"]), {}
    for key, claim in zip(keyed(s.entry for s in stated.values()), stated, strict=True):
        part = {name: entries.get(key, {}).get(name) for name in PROVED_KEYS}
        possible = stated[claim].variants
        listed = part["variants"] and all(variant in possible for variant in part["variants"])
        parts[claim] = part | {"verdict": "PROVED"} | ({} if listed else {"variants": possible})
    return parts


def _compare(
    pool: Pool,
    old: Json,
    stated: Mapping[ClaimId, Stated],
    proved: Mapping[ClaimId, Json],
    file: Path,
) -> list[str]:
    paths = old["predicate"]["scope"]["paths"]
    new = statement.build(pool.project, paths, ((stated[c], proved[c]) for c in stated))
    lines = changes(old, new)
    if old["predicate"]["digest"] != statement.digest_of(old):
        lines.append("the certificate was edited: its digest does not match its contents")
    elif not lines and old["predicate"]["digest"] != new["predicate"]["digest"]:
        lines.append("its sources or results are repeated, or in another order")
    page = file.with_suffix(".md")
    if (
        not lines
        and page.is_file()
        and page.read_text("utf-8-sig", errors="replace") != _safe_page(new)
    ):
        lines.append(f"{page.name} is not the page of this certificate")
    return lines


def _safe_page(document: Json) -> str | None:
    """None if what the certificate says of a proof has the wrong form."""
    from jinja2 import TemplateError

    try:
        return _page(document)
    except (TemplateError, TypeError, AttributeError):
        return None
