"""The allowed reading of softplus: `log(1 + exp(u))` may switch to `u` above a cut-off of 20."""

from __future__ import annotations

from typing import TYPE_CHECKING

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.polynomials import Poly
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import implies, not_

if TYPE_CHECKING:
    from theformalera.core.algebra.normal import Normaliser

CUTOFF = 20
NOTE = f"softplus(x) is read as x above a cut-off of {CUTOFF} or more"


def without_cutoff(normaliser: Normaliser, condition: Term, yes: Poly, no: Poly) -> Poly | None:
    """Return the smooth branch of a conditional whose other branch is its limit for large `u`.

    Side conditions: the other branch is the smooth one with `u` for `log(1 + exp(u))`, is taken
    only where `u >= 20`, and the smooth one is defined everywhere.
    """
    for taken, high, smooth in ((condition, yes, no), (not_(condition), no, yes)):
        for atom in polys.atoms(smooth):
            inside = polys.poly_of(atom.args[0]) if atom.op == "log" else {}
            if (
                len(inside) != 2
                or set(inside.values()) != {1}
                or any(a.op != "exp" for a in polys.atoms(inside))
            ):
                continue
            # The atom is log(exp(p) + exp(q)), which is q + softplus(p - q).
            ends = [
                polys.add(polys.scale(polys.poly_of(a.args[0]), e) for a, e in m) for m in inside
            ]
            for p, q in (ends, ends[::-1]):
                u = polys.to_term(polys.sub(p, q))
                large = implies(taken, reals.le(reals.const(CUTOFF), u))
                if _with(smooth, atom, p) == high and Context().proves(large):
                    normaliser.notes[NOTE] = None
                    return smooth
    return None


def _with(poly: Poly, atom: Term, value: Poly) -> Poly | None:
    """Put a value for an atom that occurs only to the first power."""
    if any(dict(monomial).get(atom, 1) != 1 for monomial in poly):
        return None
    return polys.add(
        polys.mul(polys.divided({m: c}, ((atom, 1),)), value) if atom in dict(m) else {m: c}
        for m, c in poly.items()
    )
