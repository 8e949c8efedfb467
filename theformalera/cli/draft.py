"""`theformalera draft`."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from theformalera.cli import options
from theformalera.cli.init import PROOFS
from theformalera.cli.output import say
from theformalera.emit.files import write_atomically
from theformalera.project.config import find_config, load_config
from theformalera.project.files import open_project
from theformalera.project.problems import UsageError
from theformalera.tools.draft.model import ANNOTATED, Draft, FunctionDraft
from theformalera.tools.draft.recording import record
from theformalera.tools.draft.writing import file_names, merged, merged_claims, render


def draft(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    out: Annotated[
        Path | None,
        options.path("--out", "DIR", "Where to write. Default: the project's kernel folder."),
    ] = None,
    seconds: Annotated[
        float, typer.Option(min=0, metavar="N", help="How long each kernel may be interpreted.")
    ] = 20,
    force: Annotated[bool, options.switch("--force", "Replace earlier drafts.")] = False,
) -> None:
    """Run a command with no GPU, and write claims about the kernels and launchers that it runs.

    For example: theformalera draft -- python script.py
    """

    default, spec_files = _project()
    folder = Path(os.path.abspath(out or default))
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"--out {out}: expected a folder")
    drafts, calls, code = record(list(command), seconds, spec_files)
    ending = f"the command exited with status {code}"
    if not drafts:
        hint = ending if code else "run a script or test that launches a Triton kernel"
        raise UsageError(f"no launch was recorded; {hint}")
    by_file: dict[str, dict[str, list[Draft]]] = defaultdict(lambda: defaultdict(list))
    for found in drafts:
        by_file[found.file][found.kernel].append(found)
    functions: dict[str, dict[str, list[FunctionDraft]]] = defaultdict(lambda: defaultdict(list))
    for call in calls:
        functions[call.file][call.name].append(call)
    names = file_names(list({**by_file, **functions}))
    paths = {file: folder / f"draft_{name}.py" for file, name in names.items()}
    say("")
    written = [p for file, p in paths.items() if _write(p, by_file[file], force, functions[file])]
    if code:
        say(f"note: {ending}, so it may not have reached every kernel")
    if written:
        say(f"next: theformalera verify {_shown(written[0] if len(written) == 1 else folder)}")
    elif any(found.notes != [ANNOTATED] for found in drafts):
        raise UsageError("no draft was written")


def _shown(path: Path) -> str:
    return os.path.relpath(path)


def _project() -> tuple[Path, list[Path]]:
    """The folder for drafts, and the files that may declare the user's specs."""

    found = find_config(Path.cwd())
    if found is None:
        return Path(PROOFS), []
    config = load_config(found)
    folders = [found.parent / entry for entry in config.kernels if (found.parent / entry).is_dir()]
    specs = [found.parent / entry for entry in config.specs if (found.parent / entry).exists()]
    files = open_project(specs).files if specs else ()
    return (folders or [found.parent / PROOFS])[0], list(files)


def _claims(functions: Mapping[str, list[FunctionDraft]]) -> list[FunctionDraft]:
    claims = []
    for name, drafts in functions.items():
        found = merged_claims(drafts)
        claims += found
        for what in dict.fromkeys(claim.target or "safe" for claim in found):
            say(f"✓ {name}(): {what}")
        if not found:
            say(f"  {name}(): no function claim: {drafts[0].refusal}")
    return claims


def _write(
    path: Path,
    kernels: Mapping[str, list[Draft]],
    force: bool,
    functions: Mapping[str, list[FunctionDraft]],
) -> bool:
    annotations, claims = [], _claims(functions)
    for kernel, drafts in kernels.items():
        found = merged(drafts)
        annotations += found
        for entry, _ in found:
            what = "no node fits, so write its spec" if entry.skeleton else entry.target
            say(f"{'?' if entry.skeleton else '✓'} {kernel}: {what}")
        for note in dict.fromkeys(note for entry in drafts for note in entry.notes):
            say(f"  {kernel}: {note}")
    if (annotations or claims) and path.exists() and not force:
        say(f"! kept {_shown(path)}, which exists; --force replaces it")
    elif annotations or claims:
        write_atomically(path, render(annotations, path.parent, claims))
        say(f"✓ wrote {_shown(path)}")
        return True
    return False
