"""Answers a test of `x.numel()`, or of another product of sizes, as a test of one variable.

The variable may take values that the product cannot. So an answer is sound, and where there is
none, one side may be empty. That is rare if a factor is wide, and it spares a nonlinear search.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from theformalera.core.terms import ints
from theformalera.core.terms.core import Term, by_id, subterms, var
from theformalera.core.terms.rewrite import rewriter

_WIDE = 2**12


def _is_slack(fact: Term, uses: Counter[Term], factors: frozenset[Term]) -> bool:
    """Whether a variable of its own can meet it, as the stride of a dim of size 1 can."""
    return fact.op == "or" and any(uses[v] == 1 for v in fact.free - factors)


@cache
def _joining(whole: tuple[Term, ...]) -> tuple[Term, Callable[[Term], Term]]:
    product = var("*".join(v.data for v in whole), *ints.interval(whole))

    def rule(term: Term) -> Term:
        if term.op != "poly" or whole not in term.poly:
            return term
        return ints.from_poly({(product,) if m == whole else m: c for m, c in term.poly.items()})

    return product, rewriter(rule, lambda term: not term.free.isdisjoint(whole))


def as_one(facts: Sequence[Term], question: Term) -> tuple[list[Term], Term] | None:
    """The facts that bear on a question, and the question, over one variable.

    None unless the question's variables only ever come as their one product.
    """
    factors = question.free
    whole = tuple(sorted(factors, key=by_id))
    is_product = any(whole in t.poly for t in subterms(question) if t.op == "poly")
    if len(whole) < 2 or not is_product or max(v.hi - v.lo for v in whole) < _WIDE:
        return None
    product, joined = _joining(whole)
    uses = Counter(v for fact in facts for v in fact.free)
    near = (f for f in facts if factors & f.free and not _is_slack(f, uses, factors))
    *known, asked = terms = [joined(term) for term in (*near, question)]
    return (known, asked) if all(term.free <= {product} for term in terms) else None
