"""The report as JUnit XML: one test case for each result."""

from __future__ import annotations

from collections import Counter
from xml.etree import ElementTree

from theformalera.emit.report import Report
from theformalera.emit.wording import describe, headline, on_gpu, printable
from theformalera.results import Verdict

_TAGS = {Verdict.FAILED: "failure", Verdict.UNKNOWN: "failure", Verdict.ERROR: "error"}


def _add(parent: ElementTree.Element, tag: str, /, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(
        parent, tag, {k: printable(str(v)) for k, v in attributes.items()}
    )


def render_junit(report: Report) -> str:
    root, tags = ElementTree.Element("testsuites"), Counter[str]()
    suite = _add(root, "testsuite", name="theformalera")
    uses = Counter[tuple[str, str]]()
    for position, result in enumerate(report.results):
        name = f"{result.kernel}[{result.target}]" if result.target else result.kernel
        name += on_gpu(result.gpu)
        # A service keeps one test case of each name, and claims on lambdas are named alike.
        uses[result.file, name] += 1
        count = uses[result.file, name]
        case = _add(
            suite,
            "testcase",
            classname=result.file.removesuffix(".py").strip("/").replace("/", "."),
            name=name if count == 1 else f"{name[:-1]}-{count}]",
            file=result.file,
            line=result.line,
            time=f"{result.seconds:.3f}",
        )
        if result.reason is None:
            child = _add(case, "system-out")
        elif position in report.tolerated:
            child = _add(case, "skipped", message=f"in the baseline: {headline(result)}")
        else:
            child = _add(case, _TAGS[result.verdict], type=result.reason, message=headline(result))
        child.text = describe(result, report.root)
        tags[child.tag] += 1
    for problem in report.further_problems:
        if report.counts(problem):
            case = _add(suite, "testcase", classname="theformalera", name=problem.path)
            _add(case, "error", message=problem.message)
            tags["error"] += 1
    for element in (root, suite):
        element.attrib.update(
            tests=str(len(suite)),
            failures=str(tags["failure"]),
            errors=str(tags["error"]),
            time=f"{sum(result.seconds for result in report.results):.3f}",
        )
    suite.set("skipped", str(tags["skipped"]))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
