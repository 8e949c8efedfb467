"""Has cvc5 solve again each query that Z3 finds unsatisfiable, from the same SMT-LIB text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from theformalera.core.solver import backend
from theformalera.core.solver.backend import Answer

_QUICK_EFFORT, _FULL_EFFORT = 60_000, 1_000_000
_SUM = re.compile(r"\(define-fun \w+ \(\) Int \(\+ (.*?)\)(?=\((?:declare|define|assert)|$)")
_MULTIPLE = re.compile(r"\(\* (\(- )?(\d+)\)? (\w+)\)")


def _case_splits(text: str) -> str:
    """Assertions that hold of any integers, and so change no answer.

    Given `128 * a - 128 * b`, cvc5 branches on `a` and on `b`, one value at a time, unless it is
    offered `a - b` to branch on.
    """
    sums: dict[str, None] = {}
    for body in _SUM.findall(text):
        groups: dict[str, list[tuple[str, bool]]] = {}
        for minus, size, name in _MULTIPLE.findall(body):
            groups.setdefault(size, []).append((name, bool(minus)))
        for size, group in groups.items():
            if size != "1" and len(group) > 1:
                parts = (f"(- {n})" if minus != min(group)[1] else n for n, minus in sorted(group))
                sums[f"(+ {' '.join(parts)})"] = None
    split = "(assert (or (<= {0} (- 2)) (= {0} (- 1)) (= {0} 0) (= {0} 1) (>= {0} 2)))"
    return "".join(map(split.format, sums))


def solve_with_cvc5(text: str) -> Answer:
    answer = _solve(text + _case_splits(text), _QUICK_EFFORT)
    return _solve(text, _FULL_EFFORT) if answer is Answer.UNKNOWN else answer


def _solve(text: str, effort: int) -> Answer:
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("rlimit", str(effort))
    solver.setLogic("ALL")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "query")
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, parser.getSymbolManager())
    result = solver.checkSat()
    return Answer.UNSAT if result.isUnsat() else Answer.SAT if result.isSat() else Answer.UNKNOWN


@contextmanager
def confirm_with_cvc5() -> Iterator[Counter[Answer]]:
    """Yield a count of cvc5's answers, which is filled as the block ends. UNSAT is agreement."""
    queries: list[str] = []
    answers: Counter[Answer] = Counter()
    backend.on_unsat.append(queries.append)
    try:
        yield answers
    finally:
        backend.on_unsat.remove(queries.append)
    answers.update(map(solve_with_cvc5, dict.fromkeys(queries)))
