"""Reads `theformalera.toml` or its table in `pyproject.toml`, with every mistake in one pass."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli

from theformalera.core.hardware import DEFAULT, GPUS
from theformalera.project.problems import Problem, UsageError

FILE_NAME = "theformalera.toml"
PYPROJECT = "pyproject.toml"
FILE_NAMES = (FILE_NAME, PYPROJECT)
POLICIES = ("domain_narrowing", "approximations", "precision")
LONGEST_TIMEOUT = 10**6
_OURS = re.compile(r"^[\s\[\"']*tool[\s\"']*\.[\s\"']*theformalera\b", re.MULTILINE)


@dataclass(frozen=True)
class Profile:
    """One way in which the system is deployed."""

    name: str
    domain: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    guards: bool = True


@dataclass(frozen=True)
class Config:
    """The project's settings. Without a file, `path` is None and the rest are the defaults."""

    path: Path | None = None
    kernels: tuple[str, ...] = ()
    specs: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    triton: str | None = None
    timeout: float = 120
    memory_gb: float = 8
    masked_load: str = "undefined"
    gpus: tuple[str, ...] = (DEFAULT,)
    policy: Mapping[str, str] = field(default_factory=lambda: dict.fromkeys(POLICIES[:2], "warn"))
    """`precision` has no one default: unset, a witness fails and a suspicion warns."""
    profiles: Mapping[str, Profile] = field(default_factory=dict)


class ConfigError(UsageError):
    """The config file cannot be used. `problems` is sorted by dotted path."""

    def __init__(
        self, file: Path, problems: Iterable[Problem], valid: Config | None = None
    ) -> None:
        self.valid = valid
        """What the file's other entries say, if it could be read."""
        self.problems = tuple(sorted(problems, key=lambda problem: problem.path))
        keys = [p.path if p.path == "config" else prefix_in(file) + p.path for p in self.problems]
        lines = (f"{file}: {key}: {p.message}" for key, p in zip(keys, self.problems, strict=True))
        super().__init__("\n".join(lines))


def prefix_in(file: Path | None) -> str:
    """What a config file has before the name of each table."""
    return "tool.theformalera." if file and file.name == PYPROJECT else ""


def suggest(word: str, known: Iterable[str]) -> str:
    """What to say after a name that is not among the known ones."""
    names = list(known)
    close = difflib.get_close_matches(word, names, n=1)
    close = [name for name in names if name.lower() == word.lower()] or close
    return f"did you mean '{close[0]}'?" if close else f"expected one of: {', '.join(names)}"


def find_config(start: Path) -> Path | None:
    """The nearest config file in `start` or above it."""
    return next(filter(None, map(config_in, (start, *start.parents))), None)


def config_in(folder: Path) -> Path | None:
    """The folder's `theformalera.toml`, or else its `pyproject.toml` if that has our table."""
    if (folder / FILE_NAME).is_file():
        return folder / FILE_NAME
    try:
        text = (folder / PYPROJECT).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None
    try:
        is_ours = "theformalera" in text and _our_table(tomli.loads(text)) is not None
    except (tomli.TOMLDecodeError, RecursionError):
        # Its mistake is ours to report only if it would hide our settings.
        is_ours = bool(_OURS.search(text))
    return folder / PYPROJECT if is_ours else None


def _our_table(pyproject: dict[str, Any]) -> Any:
    tools = pyproject.get("tool")
    return tools.get("theformalera") if isinstance(tools, dict) else None


def load_config(path: Path) -> Config:
    """Read a config file, or raise ConfigError."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = tomli.loads(text)
    except (OSError, UnicodeDecodeError, tomli.TOMLDecodeError, RecursionError) as error:
        message = f"cannot be read as TOML in UTF-8: {error}"
        message += _culprit(text, message) if isinstance(error, tomli.TOMLDecodeError) else ""
        raise ConfigError(path, [Problem("error", "config", message)]) from None
    if path.name == PYPROJECT and not isinstance(document := _our_table(document), dict):
        raise ConfigError(path, [Problem("error", "config", "it has no [tool.theformalera] table")])
    reader = _Reader(prefix_in(path))
    top = reader.table("", document, dict.fromkeys([*_SECTIONS, "profiles"], _TABLE))
    read = {name: reader.table(name, top.get(name, {}), keys) for name, keys in _SECTIONS.items()}
    profiles = reader.profiles(top.get("profiles", {}))
    project: dict[str, Any] = {key: tuple(value) for key, value in read["project"].items()}
    if "gpus" in read["verify"]:
        read["verify"]["gpus"] = tuple(dict.fromkeys(read["verify"]["gpus"]))
    policy = {**Config().policy, **read["policy"]}
    config = Config(
        path, **project, **read["toolchain"], **read["verify"], policy=policy, profiles=profiles
    )
    if reader.problems:
        raise ConfigError(path, reader.problems, config)
    return config


def _culprit(text: str, message: str) -> str:
    """The line that the parser names, with any pasted quote or invisible space spelled out."""
    found = re.search(r"at line (\d+)", message)
    return f": {text.split(chr(10))[int(found[1]) - 1][:100]!a}" if found else ""


Rule = tuple[Callable[[Any], bool], str]
"""A test of a value, and what passes it."""


def _choice(*words: str) -> Rule:
    return (lambda value: value in words), "one of " + ", ".join(f'"{word}"' for word in words)


def _positive(what: str, most: float = math.inf) -> Rule:
    return (lambda value: type(value) in (int, float) and 0 < value < most), what


def _is_range(value: Any) -> bool:
    ends = value if isinstance(value, list) else [value, value]
    return len(ends) == 2 and all(type(end) is int for end in ends) and 0 <= ends[0] <= ends[1]


_TABLE: Rule = (lambda value: isinstance(value, dict), "a table")
_PATHS: Rule = (
    lambda value: isinstance(value, list) and all(isinstance(v, str) and v for v in value),
    'a list of paths, such as ["kernels"]',
)
_GPUS: Rule = (
    lambda value: isinstance(value, list) and bool(value) and all(v in [*GPUS] for v in value),
    "a list of some of " + ", ".join(f'"{name}"' for name in GPUS),
)
_RANGE: Rule = (_is_range, "an integer, or [low, high] with 0 <= low <= high")
_PROFILE: dict[str, Rule] = {
    "domain": _TABLE,
    "guards": (lambda value: isinstance(value, bool), "true or false"),
}
_SECTIONS: dict[str, dict[str, Rule]] = {
    "project": {"kernels": _PATHS, "specs": _PATHS, "exclude": _PATHS},
    "toolchain": {"triton": (lambda value: isinstance(value, str), 'a release, such as "3.9.0"')},
    "verify": {
        "timeout": _positive(f"seconds, above 0 and below {LONGEST_TIMEOUT}", LONGEST_TIMEOUT),
        "memory_gb": _positive("gigabytes, above 0", 10**6),
        "masked_load": _choice("undefined", "zero"),
        "gpus": _GPUS,
    },
    "policy": dict.fromkeys(POLICIES, _choice("allow", "warn", "fail")),
}


class _Reader:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.problems: list[Problem] = []

    def table(self, path: str, table: dict[str, Any], rules: Mapping[str, Rule]) -> dict[str, Any]:
        """The entries of a table that pass their rules."""
        valid = {}
        for key, value in table.items():
            if key not in rules:
                homes = [name for name, keys in _SECTIONS.items() if key in keys]
                hint = (
                    f"it belongs under [{self.prefix}{homes[0]}]" if homes else suggest(key, rules)
                )
                message = f"unknown key; {hint}"
            elif not rules[key][0](value):
                message = f"expected {rules[key][1]}, got {value!r}"
            else:
                valid[key] = value
                continue
            self.problems.append(Problem("error", f"{path}.{key}" if path else key, message))
        return valid

    def profiles(self, tables: dict[str, Any]) -> dict[str, Profile]:
        profiles = {}
        for name, table in self.table("profiles", tables, dict.fromkeys(tables, _TABLE)).items():
            entries = self.table(f"profiles.{name}", table, _PROFILE)
            given = entries.get("domain", {})
            ranges = self.table(f"profiles.{name}.domain", given, dict.fromkeys(given, _RANGE))
            domain = {d: (r, r) if isinstance(r, int) else (r[0], r[1]) for d, r in ranges.items()}
            profiles[name] = Profile(name, domain, entries.get("guards", True))
        return profiles
