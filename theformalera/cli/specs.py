"""`theformalera specs`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from theformalera import catalog
from theformalera.cli import options, output
from theformalera.errors import AnnotationError
from theformalera.phrases import first_few
from theformalera.project.config import find_config
from theformalera.project.files import open_project
from theformalera.project.problems import UsageError
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.spec import Spec
from theformalera.tools import listing
from theformalera.tools.listing import project_specs


def specs(
    target: Annotated[str | None, typer.Argument()] = None, json: options.Json = None
) -> None:
    """List the nodes that a kernel can implement, or show one with its formula.

    TARGET is a spec, such as ops@1.0, or one of its nodes.
    """

    name = (target or "").partition(":")[0]
    own, whole = ([], True) if listing.is_built_in(name) else _project_specs()
    if target is not None and ":" in target:
        try:
            entry = listing.entry_of(catalog.find(target, others=own))
        except AnnotationError as error:
            raise UsageError(error.message) from None
        output.deliver_listing(json, entry, _node_lines(entry))
    elif nodes := [n.target for s in (*catalog.BUILT_IN, *own) for n in s.nodes if n.name == name]:
        raise UsageError(f"a node goes by its spec's name too. Use {' or '.join(nodes)}")
    else:
        chosen = [listing.find_spec(name, own)] if name else [*catalog.BUILT_IN, *own]
        entries = [{"name": s.name, "nodes": [*map(listing.entry_of, s.nodes)]} for s in chosen]
        output.deliver_listing(json, {"specs": entries}, _list_lines(entries))
    sys.exit(0 if whole else 2)


def _project_specs() -> tuple[list[Spec], bool]:
    """The specs of the project that the working directory is in, and whether each file loaded."""

    if find_config(Path.cwd()) is None:
        return [], True
    with Pool(open_project()) as pool, output.progress("reading"):
        broken = Prover(pool).discover().broken
        for result in broken:
            output.complain(f"{result.file}:{result.line}: {result.message}")
        return project_specs(pool), not broken


def _pairs(given: Any, between: str) -> str:
    if not isinstance(given, Mapping):
        return str(given)
    return ", ".join(f"{name}{between}{value}" for name, value in given.items())


def _list_lines(entries: list[dict[str, Any]]) -> Iterator[str]:
    for spec in entries:
        yield f"{spec['name']} ({len(spec['nodes'])} node{'s' * (len(spec['nodes']) != 1)})"
        width = max((len(node["name"]) for node in spec["nodes"]), default=0)
        for node in spec["nodes"]:
            types = f"{_pairs(node['inputs'], ' ')} -> {_pairs(node['outputs'], ' ')}"
            yield f"  {node['name']:<{width}}  {types}"
        yield ""
    yield "`theformalera specs SPEC:NODE` shows one node."


def _node_lines(node: dict[str, Any]) -> Iterator[str]:
    dims, requires, layers = node["dims"], node["requires"], node["layers"]
    if isinstance(dims, Mapping):
        dims = {
            name: "in " + "..".join(map(str, size)) if isinstance(size, list) else f"= {size}"
            for name, size in dims.items()
        }
    facts = {
        "inputs": _pairs(node["inputs"], " "),
        "outputs": _pairs(node["outputs"], " "),
        "dims": _pairs(dims, " "),
        "constants": _pairs(node["constants"], " = "),
        "requires": "; ".join(map(str, requires)) if isinstance(requires, list) else requires,
        "lengths": _pairs(node["lengths"], " by "),
        "minus_inf": node["minus_inf"] and str(node["minus_inf"]),
        "layers": layers and f"{first_few(layers)} ({len(layers)} in all)",
    }
    yield from filter(None, (node["target"], node["meaning"]))
    yield ""
    yield from (f"  {topic:<11}{text}" for topic, text in facts.items() if text)
    yield ""
    yield from (f"  {line}" for line in node["formula"].splitlines())
