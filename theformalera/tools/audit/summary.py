"""An audit's result for each function, its finding for each line, and what it missed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from theformalera.emit import wording
from theformalera.emit.paths import relative_text
from theformalera.project.files import Project
from theformalera.results import Caution, Result, Verdict
from theformalera.tools.audit import kernels
from theformalera.tools.audit.auditing import Auditor, verdict_of
from theformalera.tools.audit.model import Audited, Decided, Definition, Reach
from theformalera.tools.audit.planning import Plan, is_harness
from theformalera.tools.audit.recording import Recording


@dataclass
class Finding:
    """One faulty line."""

    decided: Decided
    """The nearest call that shows it."""
    functions: list[Definition]
    """That call's first."""


def _so_far(audited: Sequence[Audited], verdict: Decided) -> Iterator[Caution]:
    """An UNKNOWN may have come after a narrower proof."""
    own = next(each.decided for each in audited if verdict in each.decided)
    for proved in [d for d in own if d.result.reason is None][:1]:
        domain = proved.result.domain.items()
        sizes = (f"{dim} = {lo}" if lo == hi else f"{dim} up to {hi}" for dim, (lo, hi) in domain)
        yield Caution("proved-in-part", f"it is proved for {', '.join(sizes)}")


class Summary:
    def __init__(
        self, recording: Recording, plan: Plan, auditor: Auditor, project: Project
    ) -> None:
        self.recording, self.project, self._plan = recording, project, plan
        self.audited, self.settled = auditor.audited, auditor.settled
        self.verdicts = {f: v for f, audited in self.audited.items() if (v := verdict_of(audited))}
        self.findings = self._findings()
        self.functions = sorted(filter(self._is_reported, self.verdicts), key=self._rank)
        reached = {launch.kernel for launch in recording.launches}
        reached |= {k for verdict in self.verdicts.values() for k in verdict.kernels}
        self.reached = sorted(reached | self.settled.keys())
        self.unreached = [k for k in kernels.unreached(recording) if k not in self.reached]
        called = {kernel for kernel, _, callers in plan.chains if callers}
        called |= {k for verdict in self.verdicts.values() for k in verdict.kernels}
        self.uncalled = [k for k in self.reached if k not in called and k not in self.settled]
        """The kernels that no function launched which a claim can name and call."""

    def _findings(self) -> list[Finding]:
        faults = [
            (decided, function)
            for function, audited in self.audited.items()
            for each in audited
            for decided in each.decided
            if decided.result.verdict is Verdict.FAILED
        ]
        lines: dict[tuple[str, int], Finding] = {}
        for decided, function in sorted(faults, key=lambda fault: fault[0].reach):
            finding = lines.setdefault(wording.fault_place(decided.result), Finding(decided, []))
            finding.functions += [function] * (function not in finding.functions)
        return [lines[at] for at in sorted(lines, key=lambda at: (lines[at].decided.reach, at))]

    def _is_reported(self, function: Definition) -> bool:
        """One inside another counts where that has no verdict, or where it shows a further line."""
        chains = [(b, callers) for _, b, callers in self._plan.chains if function in callers]
        if any(finding.functions[0] == function for finding in self.findings):
            return True
        verdict = self.verdicts[function]
        if verdict.claim is None and is_harness(self._plan.tasks[function][0].call):
            return any(callers[-1] == function for _, callers in chains)
        failed = {
            k for v in self.verdicts.values() if v.culprit and v is not verdict for k in v.kernels
        }

        def is_outermost(in_backward: bool, callers: tuple[Definition, ...]) -> bool:
            outer = (self.verdicts.get(f) for f in callers[: callers.index(function)])
            if in_backward and verdict.kernels and failed >= {*verdict.kernels}:
                return False
            return not any(v and v.result.verdict is Verdict.FAILED for v in outer)

        return any(is_outermost(*chain) for chain in chains)

    def _rank(self, function: Definition) -> tuple[Any, ...]:
        verdict = self.verdicts[function]
        order = (Verdict.FAILED, Verdict.ERROR, Verdict.UNKNOWN, Verdict.PROVED)
        reach = verdict.reach if verdict.result.verdict is Verdict.FAILED else Reach.ANY
        return order.index(verdict.result.verdict), reach, function

    def placed(self, function: Definition, decided: Decided) -> Result:
        """A result at its function's own line."""
        seconds = sum(each.seconds for each in self.audited[function])
        file = self.project.show(function.file)
        return replace(
            decided.result, kernel=function.name, file=file, line=function.line, seconds=seconds
        )

    def result(self, function: Definition) -> Result:
        verdict = self.verdicts[function]
        warnings = list(verdict.result.warnings)
        if verdict.result.verdict is Verdict.UNKNOWN:
            warnings += _so_far(self.audited[function], verdict)
        if (count := self._plan.left_out[function]) and verdict.result.reason is None:
            total = count + len(self._plan.tasks[function])
            message = f"{count} of its {total} kinds of call were left out; --kinds takes more"
            warnings.append(Caution("kinds-left-out", message))
        return replace(self.placed(function, verdict), warnings=tuple(warnings))

    def _where(self, definition: Definition) -> dict[str, Any]:
        file = relative_text(definition.file, self.project.root.resolve())
        return {"name": definition.name, "file": file, "line": definition.line}

    def _fate(self, kernel: Definition) -> dict[str, Any]:
        """Its verdict, its share of the time, and for an UNKNOWN the last result that it had."""
        seconds, last = 0.0, "no function that launches it was audited"
        for function, audited in self.audited.items():
            for task, each in zip(self._plan.tasks[function], audited, strict=True):
                launched = task.kernels.union(*(decided.kernels for decided in each.decided))
                if kernel in launched and (verdict := verdict_of([each])):
                    seconds += each.seconds / len(launched)
                    last = wording.headline(verdict.result)
        verdict_ = self.settled.get(kernel, Verdict.UNKNOWN)
        why = relative_text(last, self.project.root.resolve()) * (verdict_ is Verdict.UNKNOWN)
        return {"verdict": str(verdict_), "message": why, "seconds": round(seconds, 3)}

    def document(self, reproducers: Sequence[str | None]) -> dict[str, Any]:
        """What the JSON report has besides its results."""
        recording, root, findings = self.recording, self.project.root.resolve(), []
        for finding, reproducer in zip(self.findings, reproducers, strict=True):
            result = finding.decided.result
            file, line = wording.fault_place(result)
            findings.append(
                {
                    "file": relative_text(file, root),
                    "line": line,
                    "reason": str(result.reason),
                    "message": relative_text(result.message, root),
                    "reach": finding.decided.reach.name.lower(),
                    "dims": dict(result.counterexample.dims) if result.counterexample else {},
                    "functions": [function.name for function in finding.functions],
                    "reproducer": reproducer and relative_text(reproducer, root),
                }
            )
        return {
            "status": recording.status,
            "findings": findings,
            "kernels": [self._where(k) | self._fate(k) for k in self.reached],
            "unreached": [*map(self._where, self.unreached)],
            "seconds": round(sum(x.seconds for each in self.audited.values() for x in each), 3),
        }
