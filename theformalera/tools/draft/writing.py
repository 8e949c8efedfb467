"""Merges the drafts of each kernel's launches, and writes them as a Python file."""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from theformalera.emit.wording import printable
from theformalera.project import reads
from theformalera.tools.draft.model import Draft, FunctionDraft

_HEAD = '''\
"""Written by `theformalera draft`. Check each GUESS, finish each TODO, then verify this file.

Each claim can also be moved above its function or kernel, as a decorator.
"""
'''


_AUDIT_HEAD = '''\
"""Written by `theformalera audit`. Check that your callers meet each `requires` and `assume`."""
'''


def literal(value: Any) -> str:
    """Python source for plain data. A list is written as a tuple."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    is_plain = isinstance(value, str) and value.isprintable()
    return json.dumps(value, ensure_ascii=False) if is_plain else ascii(value)


def _outline(draft: Draft) -> str:
    """What two launches must share to be one annotation."""
    bind = {name: value for name, value in draft.bind.items() if name not in draft.literals}
    return repr(
        (draft.target, draft.grid, bind, draft.layout, draft.domain, draft.dtypes, draft.assume)
    )


def merged(drafts: Sequence[Draft]) -> list[tuple[Draft, list[dict[str, str]]]]:
    """One kernel's annotations, each with the values that its literal constexprs took."""
    usable = [d for d in drafts if d.target and not d.skeleton] or [d for d in drafts if d.target]
    # Sizes of 1, or equal sizes, make a launch fit nodes that the kernel does not implement.
    usable.sort(
        key=lambda d: (1 in d.dims.values(), not d.is_traced, d.doubt, -len({*d.dims.values()}))
    )
    groups: dict[str, tuple[Draft, list[dict[str, str]]]] = {}
    covered = set()
    for draft in usable:
        values = {name: draft.bind[name] for name in draft.literals}
        case = repr((values, draft.dtypes, [p for p in draft.bind if draft.bind[p] == "None"]))
        is_doubtful = groups and (draft.skeleton or 1 in draft.dims.values())
        if case not in covered and (_outline(draft) in groups or not is_doubtful):
            covered.add(case)
            groups.setdefault(_outline(draft), (draft, []))[1].append(values)
    return list(groups.values())


def merged_claims(drafts: Sequence[FunctionDraft]) -> list[FunctionDraft]:
    """One function's claims: of those with the same types and literals, the one least in doubt."""
    kinds: dict[str, FunctionDraft] = {}
    usable = (draft for draft in drafts if not draft.refusal)
    for draft in sorted(usable, key=lambda d: (1 in d.sizes.values(), not d.target, -len(d.dims))):
        entries = (*draft.inputs.values(), *draft.keywords.values())
        types = [re.sub(r"(?<=[\[,])[^,\]]+", "", x) if x[0] == '"' else x for x in entries]
        kinds.setdefault(repr((types, draft.grad)), draft)
    return list(kinds.values())


def _comment(text: str, indent: str = "") -> list[str]:
    prefix = f"{indent}# "
    return textwrap.wrap(printable(text), 100, initial_indent=prefix, subsequent_indent=prefix)


def _block(
    draft: Draft | FunctionDraft, key: str, ends: str, entries: Iterable[tuple[Any, str]]
) -> Iterator[str]:
    """One argument, with an entry to a line."""
    lines = []
    for name, source in entries:
        why = draft.guesses.get(f"{key}.{name}")
        lines.append(f"        {source}," + (f"  # GUESS: {printable(why)}" if why else ""))
    if lines:
        yield from (f"    {key}={ends[0]}", *lines, f"    {ends[1]},")


def _skeleton(draft: Draft, node: Mapping[str, Any]) -> Iterator[str]:
    spec, _, name = draft.target.partition(":")
    yield from (
        f"spec = tfe.Spec({literal(spec)})",
        "",
        "",
        "@spec.node(",
        f"    {literal(name)},",
    )
    yield from (f"    {side}={literal(node[side])}," for side in ("inputs", "outputs"))
    guess = "ranges" if draft.is_traced else "ranges, and equal sizes are one dim"
    yield f"    dims={literal(node['dims'])},  # GUESS: {guess}"
    yield from (")", f"def {name}_spec({', '.join(node['inputs'])}):")
    yield f'    raise NotImplementedError("TODO: return {", ".join(node["outputs"])}, in PyTorch")'
    yield from ("", "")


def _is_library(path: str, module: str) -> bool:
    """Whether a module is found by its name, from outside the working directory."""
    file = Path(path)
    folders = [
        Path(entry).absolute() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)
    ]
    named = any(file == Path(f, *module.split(".")).with_suffix(".py") for f in folders)
    return reads.is_installed(path) or (named and not file.is_relative_to(Path.cwd()))


def _annotation(draft: Draft, variants: list[dict[str, str]], folder: Path) -> Iterator[str]:
    sizes = ", ".join(f"{dim} = {size}" for dim, size in draft.dims.items())
    yield from _comment(f"{draft.kernel}, from a launch" + f" with {sizes}" * bool(sizes) + ".")
    for note in draft.notes:
        yield from _comment(f"Note: {note}.")
    if draft.also:
        how = "have fitting shapes" if draft.skeleton else "fit as well"
        yield from _comment(f"These nodes {how}: {', '.join(draft.also[:12])}.")
    if draft.skeleton:
        yield from _skeleton(draft, draft.skeleton)
    yield "tfe.implements("
    mark = "" if draft.skeleton else "  # GUESS: it gave the kernel's values on random inputs"
    yield f"    {literal(draft.target)},{mark}"
    if any(key.startswith("grid.") for key in draft.guesses):
        yield from _block(draft, "grid", "()", enumerate(map(literal, draft.grid)))
    else:
        yield f"    grid={literal(draft.grid)},"
    varied = [name for name in variants[0] if len({v.get(name) for v in variants}) > 1]
    draft = replace(draft, bind={p: v for p, v in draft.bind.items() if p not in varied})
    domain = {dim: literal(size) for dim, size in draft.domain.items()}
    for key, table in (("bind", draft.bind), ("layout", draft.layout), ("domain", domain)):
        yield from _block(draft, key, "{}", ((n, f"{literal(n)}: {v}") for n, v in table.items()))
    rows = (", ".join(f"{literal(name)}: {v[name]}" for name in varied) for v in variants if varied)
    yield from _block(draft, "variants", "[]", (("", f"{{{row}}}") for row in rows))
    yield from _block(draft, "assume", "[]", ((text, literal(text)) for text in draft.assume))
    if draft.dtypes:
        yield f"    dtypes={literal(draft.dtypes)},"
    yield f")(tfe.kernel({reference(draft.file, draft.module, draft.kernel, folder)}))"


def reference(file: str, module: str, name: str, folder: Path) -> str:
    """What a file in `folder` calls a kernel or a function, as source."""
    where = module if _is_library(file, module) else os.path.relpath(file, folder)
    return literal(f"{where}:{name}")


def file_names(files: Sequence[str]) -> dict[str, str]:
    """A name for each source file, with as many of its folders as tell it apart."""

    def name(file: str, depth: int) -> str:
        return "_".join(Path(file).with_suffix("").parts[1:][-depth:])

    def depth_of(file: str) -> int:
        others = [other for other in files if other != file]
        return next(
            (n for n in range(1, 99) if all(name(o, n) != name(file, n) for o in others)), 1
        )

    return {file: name(file, depth_of(file)) for file in files}


def _claim(draft: FunctionDraft, folder: Path) -> Iterator[str]:
    sizes = ", ".join(f"{dim} = {size}" for dim, size in draft.sizes.items())
    yield from _comment(f"{draft.name}, from a call" + f" with {sizes}" * bool(sizes) + ".")
    if draft.reference:
        name = f"{draft.name.removesuffix('.apply').replace('.', '_')}_reference"
        yield f"def {name}({', '.join([*draft.inputs, *draft.keywords])}):"
        yield "    # GUESS: it gave the kernel's values on random inputs"
        yield from (*(f"    {line}" for line in draft.reference), "", "", "tfe.matches(")
        yield f"    {name},"
    else:
        yield "# To prove its values too, make this tfe.matches(reference, ...), with PyTorch's."
        yield "tfe.safe("
    dims = {
        dim: literal(ends if ends[0] < ends[1] else ends[0]) for dim, ends in draft.dims.items()
    }
    for key, table in (("inputs", draft.inputs), ("keywords", draft.keywords), ("dims", dims)):
        yield from _block(draft, key, "{}", ((n, f"{literal(n)}: {v}") for n, v in table.items()))
    for key, texts in (
        ("requires", draft.requires),
        ("assume", draft.assume),
        ("grad", draft.grad),
    ):
        yield from _block(draft, key, "[]", ((text, literal(text)) for text in texts))
    laid = draft.layout.items()
    yield from _block(draft, "layout", "{}", ((n, f"{literal(n)}: {v}") for n, v in laid))
    yield from (f"    {key}={literal(value)}," for key, value in draft.more.items())
    yield f")(tfe.function({reference(draft.file, draft.module, draft.name, folder)}))"


def render_claims(claims: Sequence[FunctionDraft], folder: Path, search: Sequence[str]) -> str:
    """The text of an audit's file in `folder`. Its functions import from the `search` folders."""
    body = "\n\n\n".join("\n".join(_claim(claim, folder)) for claim in claims)
    uses_torch = any("torch." in text for claim in claims for text in claim.arguments.values())
    imports = ["import sys", "from pathlib import Path", ""] * bool(search)
    imports += ["import torch", ""] * uses_torch + ["import theformalera as tfe", ""]
    if search:
        folders = f"for folder in {literal(list(search))}"
        imports += [f"sys.path += [str((Path(__file__).parent / folder).resolve()) {folders}]", ""]
    return "\n".join([_AUDIT_HEAD, *imports, body, ""])


def render(
    annotations: Sequence[tuple[Draft, list[dict[str, str]]]],
    folder: Path,
    claims: Sequence[FunctionDraft] = (),
) -> str:
    """The text of a file in `folder`."""
    parts = [*(_claim(c, folder) for c in claims), *(_annotation(*a, folder) for a in annotations)]
    body = "\n\n\n".join(map("\n".join, parts))
    values = (v for d, rows in annotations for row in (d.bind, *rows) for v in row.values())
    sources = (x for c in claims for x in (*c.reference, *c.inputs.values(), *c.keywords.values()))
    uses_torch = any(draft.skeleton for draft, _ in annotations) or "torch." in "".join(sources)
    imports = ["import torch"] * uses_torch
    imports += ["import triton.language as tl"] * any(v.startswith("tl.") for v in values)
    lines = [_HEAD, *imports, *[""] * bool(imports), "import theformalera as tfe", "", body, ""]
    return "\n".join(lines)
