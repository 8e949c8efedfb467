"""Validates what a Python caller hands over: live objects here, and files in workers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from theformalera.phrases import brief
from theformalera.project.claims import HOW_TO_CLAIM
from theformalera.project.config import Config, ConfigError, find_config, load_config
from theformalera.project.files import Project, open_project
from theformalera.project.live import annotations_of, flattened, specs_beside
from theformalera.project.problems import Problem, UsageError
from theformalera.spec import Spec
from theformalera.tools.check.findings import Findings, Validation, conclude
from theformalera.tools.check.opening import open_despite
from theformalera.tools.check.profiles import check_profiles
from theformalera.tools.check.project import Checker, checking_pool, release_of


def check_given(given: Sequence[Any], triton: str | None, catalog: bool) -> Validation:
    items = list(flattened(given))
    paths = [Path(item).absolute() for item in items if isinstance(item, str | os.PathLike)]
    live = [item for item in items if not isinstance(item, str | os.PathLike)]
    try:
        project, mistakes = _project(paths, whole=not items)
    except ConfigError as error:
        return conclude([Findings(error.problems)], "")
    except UsageError as error:
        return conclude([Findings((Problem("error", "kernels", str(error)),))], "")
    if project is None:
        return conclude([mistakes], "")
    version, found = release_of(project.config, triton), [mistakes]
    whole = all(path.suffix == ".toml" for path in paths) and not live and bool(project.files)
    if project.files:
        with checking_pool(project) as pool:
            found += Checker(pool, None, version, catalog).findings(pool.discover().claims)
    if live:
        found += _live(live, project.root, version, catalog)
    return conclude([*found, check_profiles(project.config.profiles, found, whole)], version)


def _project(paths: Sequence[Path], whole: bool) -> tuple[Project | None, Findings]:
    """A config that is given stands for its project, unless files are given too."""
    configs = [path for path in paths if path.suffix == ".toml"]
    sources = [path for path in paths if path not in configs]
    if not configs and (sources or whole):
        return open_despite(sources, Path.cwd())
    if not configs:
        return Project(Path.cwd(), Config(), ()), Findings()
    root = configs[0].parent
    if find_config(root) == configs[0]:
        project, mistakes = open_despite(sources, root)
        if (
            project is not None
            or sources
            or [p.path for p in mistakes.fields] != ["project.kernels"]
        ):
            return project, mistakes
    config = load_config(configs[0])
    if sources or config.kernels:
        paths = sources or [root / entry for entry in (*config.kernels, *config.specs)]
        return replace(open_project(paths, start=root), config=config), Findings()
    return Project(root, config, ()), Findings()


def _live(items: Sequence[Any], root: Path, version: str, catalog: bool) -> Iterator[Findings]:
    from theformalera.tools.check.fields import Scope, check_annotation
    from theformalera.tools.check.specs import check_specs

    specs = [item for item in items if isinstance(item, Spec)]
    for module in (item for item in items if isinstance(item, ModuleType)):
        specs += [value for value in vars(module).values() if isinstance(value, Spec)]
    targets = [made.target for item in items for made in annotations_of(item)]
    yield check_specs(specs, root, [*map(str, flattened(targets))] if catalog else None)
    for item in items:
        annotations = annotations_of(item)
        if not annotations and not isinstance(item, Spec | ModuleType):
            message = f"{brief(item)} has no annotation; {HOW_TO_CLAIM}"
            yield Findings((Problem("error", "kernels", message),))
        for made in annotations:
            own, latest = specs_beside(made, specs)
            scope = Scope(root, version, own, latest if catalog else [], catalog)
            for target in made.targets:
                yield check_annotation(made, target, made.place.file, scope)
