"""The flags of the commands that verify: `verify`, `compare` and `audit`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from theformalera.cli import options

if TYPE_CHECKING:
    from theformalera.cli.verify import Verification

Flags = dict[str, Any]
"""Fields of a `Verification`."""


def _flags(
    select: options.Select = None,
    json: options.Json = None,
    junit: options.Junit = None,
    sarif: options.Sarif = None,
    html: options.Html = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
    reproducers: options.Reproducers = None,
    profile: options.Profile = None,
    scheduler: options.Scheduler = None,
    baseline: options.Baseline = None,
    watch: options.Watch = False,
    verbose: options.Verbose = False,
) -> Flags:
    formats = {"json": json, "junit": junit, "sarif": sarif, "html": html}
    return {
        "outputs": {name: path for name, path in formats.items() if path is not None},
        "select": select,
        "jobs": jobs,
        "timeout": timeout,
        "cache": not no_cache,
        "reproducers": reproducers,
        "profile": profile,
        "scheduler": scheduler,
        "baseline": baseline,
        "verbose": verbose,
    }


def verifying(prepare: Callable[..., Verification]) -> Callable[..., None]:
    """A command with these flags after its own. `prepare` gets them as its first argument."""
    shared = inspect.signature(_flags, eval_str=True).parameters
    _, *own = inspect.signature(prepare, eval_str=True).parameters.values()

    def command(**given: Any) -> None:
        flags = _flags(**{name: given[name] for name in shared})
        verification = prepare(flags, **{p.name: given[p.name] for p in own})
        sys.exit(verification.watch() if given["watch"] else verification.run())

    command.__doc__, command.__annotations__ = prepare.__doc__, {}
    vars(command)["__signature__"] = inspect.Signature([*own, *shared.values()])
    return command
