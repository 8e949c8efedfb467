"""Works out which files a command covers, without running any of them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from theformalera.core.hardware import GPUS
from theformalera.project import GUARD_MODULE
from theformalera.project.config import (
    FILE_NAME,
    PYPROJECT,
    Config,
    ConfigError,
    Profile,
    find_config,
    load_config,
    prefix_in,
    suggest,
)
from theformalera.project.problems import Problem, UsageError
from theformalera.results import Settings

REPRODUCER_PREFIX = "reproduce_"
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "site-packages", "build", "dist"}
_SKIPPED_FILES = {
    "setup.py",
    "conftest.py",
    "noxfile.py",
    "__main__.py",
    f"{GUARD_MODULE}.py",
    f"{REPRODUCER_PREFIX}*",
}


class Pair(NamedTuple):
    """What `compare` sets the project's one file against."""

    reference: Path
    scopes: tuple[str, ...]


@dataclass(frozen=True)
class Project:
    """What one run of a command covers. Every path is absolute."""

    root: Path
    """The config file's folder, or else the working directory."""
    config: Config
    files: tuple[Path, ...]
    """The files whose annotations count."""
    spec_files: tuple[Path, ...] = ()
    """Further files, which are read only for their specs."""
    profile: Profile | None = None
    guard_modules: tuple[str, ...] = (GUARD_MODULE,)
    """Modules of these names are replaced by guards that accept everything."""
    pair: Pair | None = None
    given_gpus: tuple[str, ...] = ()
    """Those of `--gpu`, which take the place of the config's."""

    @property
    def gpus(self) -> tuple[str, ...]:
        return self.given_gpus or self.config.gpus

    def on(self, gpus: Iterable[str] | str | None) -> Project:
        """The project for other GPUs, if any are given. A text may list several, with commas."""
        texts = [gpus] if isinstance(gpus, str) else [*(gpus or ())]
        names = tuple(dict.fromkeys(n.strip() for text in texts for n in str(text).split(",")))
        for name in (name for name in names if name not in GPUS):
            raise UsageError(f"--gpu: no GPU {name!r} is known; expected one of: {', '.join(GPUS)}")
        return replace(self, given_gpus=names)

    @property
    def settings(self) -> Settings:
        zero = self.config.masked_load == "zero"
        return Settings(masked_load_zero=zero, policy=dict(self.config.policy))

    def show(self, path: Path | str) -> str:
        """A path as reports give it: relative to the root, if it is inside."""
        return str(path).removeprefix(os.path.join(self.root, ""))

    def shorten(self, message: str) -> str:
        """A message with the paths in it as `show` gives them."""
        return message if self.root == self.root.parent else message.replace(f"{self.root}/", "")


def open_project(
    paths: Sequence[Path | str] = (), profile: str | None = None, start: Path | None = None
) -> Project:
    """Find the config from `start` or the working directory, and list the files."""
    start = _absolute(start or Path.cwd())
    found = find_config(start)
    if found is None and not paths:
        raise UsageError(
            f"no {FILE_NAME} in {start} or above it, and no [tool.theformalera] in a {PYPROJECT}; "
            "name the files or folders to read, or start a project with `theformalera init`"
        )
    return project_of(load_config(found) if found else Config(), paths, profile, start)


def open_pair(
    reference: Path, candidate: Path, scopes: tuple[str, ...], profile: str | None
) -> Project:
    for path in (reference, candidate):
        if problem := "expected a .py file" if path.is_dir() else _unusable(path):
            raise UsageError(f"{path}: {problem.removesuffix(' or a folder')}")
    pair = Pair(_absolute(reference), scopes)
    return replace(project_without_files(profile), files=(_absolute(candidate),), pair=pair)


def project_without_files(profile: str | None) -> Project:
    """The settings that hold in the working directory."""
    found = find_config(Path.cwd())
    config = load_config(found) if found else Config()
    return Project(found.parent if found else Path.cwd(), config, (), (), _profile(config, profile))


def project_of(
    config: Config, paths: Sequence[Path | str], profile: str | None, start: Path
) -> Project:
    root = config.path.parent if config.path else start
    given = [_absolute(start / path) for path in paths]
    for path, typed in zip(given, paths, strict=True):
        if problem := _unusable(path):
            raise UsageError(f"{typed}: {problem}")
    specs = _configured(config, root, "specs", needed=not given)
    if not given:
        if not config.kernels and not config.specs:
            table = f"[{prefix_in(config.path)}project]"
            message = f'names no files; add kernels = ["kernels"] under {table}, or pass a PATH'
            raise ConfigError(
                config.path or root / FILE_NAME, [Problem("error", "project.kernels", message)]
            )
        given = [*_configured(config, root, "kernels", needed=True), *specs]
    every = _expand([*given, *specs], root, config.exclude)
    files = _expand(given, root, config.exclude)
    return Project(root, config, files, every[len(files) :], _profile(config, profile))


def neighbours(path: Path, project: Project) -> Iterator[Path]:
    """The files that may import this one, whether or not the command covers them."""
    configured = _configured(project.config, project.root, "kernels", needed=False)
    yield from (*project.files, *project.spec_files)
    yield from _expand([*configured, path.parent], project.root, project.config.exclude)


def source_folders(path: Path, root: Path) -> list[Path]:
    """The `src` folders whose packages a file may import: its own project's, and the root's."""

    def is_a_projects(folder: Path) -> bool:
        marks = (PYPROJECT, "setup.py", "setup.cfg")
        return root in folder.parents or any((folder.parent / name).is_file() for name in marks)

    around = [folder for folder in path.parents if folder.name == "src" and is_a_projects(folder)]
    folders = (folder for folder in dict.fromkeys([*around[:1], root / "src"]) if folder.is_dir())
    return [folder for folder in folders if not (folder / "__init__.py").is_file()]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _unusable(path: Path) -> str | None:
    if not os.path.exists(path):
        return "no such file or folder"
    if not path.is_dir() and (path.suffix != ".py" or not path.is_file()):
        return "expected a .py file or a folder"
    return None


def _configured(config: Config, root: Path, key: str, needed: bool) -> list[Path]:
    paths = {entry: _absolute(root / entry) for entry in getattr(config, key)}
    problems = [
        Problem("error", f"project.{key}", f"{entry}: {problem}")
        for entry, path in paths.items()
        # Git keeps no empty folder, so a project with no specs of its own has none to find.
        if needed and (problem := _unusable(path)) and (key != "specs" or path.exists())
    ]
    if problems:
        raise ConfigError(config.path or root / FILE_NAME, problems)
    return [path for path in paths.values() if not _unusable(path)]


def _profile(config: Config, name: str | None) -> Profile | None:
    if name is None or name in config.profiles:
        return config.profiles.get(name) if name is not None else None
    file = config.path.name if config.path else FILE_NAME
    hint = f"add [{prefix_in(config.path)}profiles.{name}] to {file}"
    hint = suggest(name, config.profiles) if config.profiles else hint
    raise UsageError(f"--profile: no profile '{name}'; {hint}")


def _expand(paths: Iterable[Path], root: Path, exclude: Sequence[str]) -> tuple[Path, ...]:
    files: dict[Path, Path] = {}
    for path in paths:
        for file in _walk(path, root, exclude) if path.is_dir() else [path]:
            files.setdefault(Path(os.path.realpath(file)), file)
    return tuple(files.values())


def _walk(folder: Path, root: Path, exclude: Sequence[str]) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise UsageError(f"{folder}: cannot be read: {error.strerror}") from None
    for path in entries:
        relative = os.path.relpath(path, root)
        if path.name.startswith(".") or any(
            fnmatch(relative, pattern.rstrip("/")) or fnmatch(path.name, pattern)
            for pattern in exclude
        ):
            continue
        if path.is_dir():
            foreign = path.name in _SKIPPED_FOLDERS or os.path.exists(path / "pyvenv.cfg")
            if not foreign and not path.is_symlink():
                yield from _walk(path, root, exclude)
        elif path.suffix == ".py" and not any(fnmatch(path.name, p) for p in _SKIPPED_FILES):
            yield path
