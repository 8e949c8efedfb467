"""Says how a certificate differs from what the tree gives now."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from theformalera.core.hardware import DEFAULT
from theformalera.emit.wording import on_gpu
from theformalera.tools.certificates.statement import Json

Key = tuple[str, str, str, str, int]
_LONGEST_VALUE = 100
_VERSION = "fingerprint_version"
_PARTS = {
    "kernel": "what the kernel compiles to (its code, a jit helper or a global)",
    "spec": "what the spec computes (its code, or a file or variable that it reads)",
    "function": "the function's or its reference's Python, or what that does",
    "calls": "a claim that it rests on, or that claim's function",
    "claim": "the claim's options, or a module's parameters",
    "bindings": "the bindings or a host stage",
    "variants": "the arguments, the derived tensors or what is known of them",
    "settings": "the policy or settings",
    "versions": "the tools' versions",
}


def keyed(entries: Iterable[Mapping[str, Any]]) -> dict[Key, Mapping[str, Any]]:
    """Entries by file, kernel, target and GPU, and by their order among those alike."""
    seen: Counter[tuple[str, str, str, str]] = Counter()
    found = {}
    for entry in entries:
        name = entry["file"], entry["kernel"], entry["target"], str(entry.get("gpu", DEFAULT))
        seen[name] += 1
        found[(*name, seen[name])] = entry
    return found


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _differences(path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            inner = f"{path}.{key}" if path else key
            if (key in old) != (key in new) and old.get(key) is new.get(key):
                yield f"{inner} is in only one of the certificate and the tree"
            yield from _differences(inner, old.get(key), new.get(key))
    elif json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True):
        yield f"{path}: certified {_shown(old)}, now {_shown(new)}"


def _without(data: Mapping[str, Any], *keys: str) -> Json:
    return {key: value for key, value in data.items() if key not in keys}


def _entry(old: Mapping[str, Any], new: Mapping[str, Any], comparable: bool) -> Iterator[str]:
    before, now = old["fingerprint_parts"], new["fingerprint_parts"]
    parts = [part for part in {**now, **before} if before.get(part) != now.get(part)]
    if parts and comparable:
        yield "changed: " + "; ".join(_PARTS.get(part, f"the {part}") for part in parts)
    explained = ("gpu", "fingerprint_parts", *["fingerprint"] * bool(parts))
    yield from _differences("", _without(old, *explained), _without(new, *explained))


def _in_format_of(old: Json, new: Json) -> Json:
    """An older statement, less the differences that come from its format alone."""
    wording = {key: new["predicate"][key] for key in ("format_version", "claim", "trusts")}
    results = [{"obligations": None, "minus_inf": [], **one} for one in old["predicate"]["results"]]
    predicate = {**old["predicate"], **wording, "results": results}
    return {**old, "predicateType": new["predicateType"], "predicate": predicate}


def changes(old: Json, new: Json) -> list[str]:
    """One line for each difference. The digests are left to the caller."""
    lines = []
    if old["predicate"]["format_version"] < new["predicate"]["format_version"]:
        lines.append("it has format 1, which does not say whether `range` is proved or searched")
        old = _in_format_of(old, new)
    lines += _differences("", *(_without(s, "subject", "predicate") for s in (old, new)))
    comparable = old["predicate"].get(_VERSION) == new["predicate"][_VERSION]
    if not comparable:
        lines.append("another release wrote it, whose fingerprints cannot be compared with today's")
    rests = (_without(s["predicate"], "results", "digest", _VERSION) for s in (old, new))
    lines += _differences("", *rests)
    before, now = ({item["name"]: item for item in s["subject"]} for s in (old, new))
    for name in {**before, **now}:
        if before.get(name) != now.get(name):
            state = "has changed" if name in before else "is a source that is not certified"
            lines.append(f"{name} {state if name in now else 'is no longer a source'}")
    was, are = (keyed(s["predicate"]["results"]) for s in (old, new))
    for key in {**was, **are}:
        if key in was and key in are:
            found = list(_entry(was[key], are[key], comparable))
        else:
            found = ["is no longer annotated" if key in was else "is annotated but not certified"]
        lines += [f"{key[1]} for {key[2]}{on_gpu(key[3])} ({key[0]}): {text}" for text in found]
    return lines
