"""The triangular system inside a chunk, and the function that solves it.

Token `t` reads what an earlier token `s` wrote through `edge(t, s)`, such as the product of their
keys, and passes it on scaled by `node(t)`. `paths(t, s)` sums over every way down from `t` to `s`:

    paths(t, s) = edge(t, s) + sum over s < a < t of edge(t, a) * node(a) * paths(a, s)

Both are 0 unless `s < t`. The inverse of a chunk's unit triangular matrix, and each block of that,
is `paths` with a node at one end. However a kernel computes it, two identities recognise it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from theformalera.core.chunks import products
from theformalera.core.chunks.products import Product, Sum, entry, matches, summed_variables
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term, ordered, var
from theformalera.core.terms.logic import all_of, below, conjuncts, iff, lt
from theformalera.core.terms.rewrite import assign, substitute, substitution

EDGE, PATHS = "%edge", "%paths"
LATER, EARLIER, INNER = (var(f"path.{name}") for name in ("later", "earlier", "inner"))


@dataclass(frozen=True)
class Paths:
    """Each index in these factors is one variable, plus a constant. With none, no token reads."""

    edge: tuple[Term, ...] = ()
    """The factors that `edge(LATER, EARLIER)` sums, over `0 <= INNER < size`."""
    size: Term = ints.ZERO
    node: Product = products.ONE[0]
    """`node(LATER)`, with no guard and no sum."""

    @property
    def edge_holes(self) -> Index:
        """What else an edge depends on, such as the head. They follow the two times."""
        return _holes(self.edge)

    @property
    def holes(self) -> Index:
        """Likewise for `paths`."""
        return _holes((*self.edge, *self.node.factors))

    def node_at(self, time: Term, given: Mapping[Term, Term]) -> Product:
        return self.node.map(substitution({**given, LATER: time}))

    def folded(self, context: Context, p: Product) -> Product:
        """Name each sum that is an edge. Side conditions: it runs over the whole inner range, for
        an earlier token, and no other factor moves with it.
        """
        for x in p.variables if self.edge else ():
            for found, rest in matches(self.edge, p.factors, {INNER: x}):
                index = tuple(found[v] for v in (LATER, EARLIER, *self.edge_holes))
                if any(x in term.free for term in (*index, *rest)):
                    continue
                others, whole = substitute(p.guard, {x: ints.ZERO}), below(x, self.size)
                own = all_of(*(c for c in conjuncts(p.guard) if x in c.free))
                if context.assume(others).proves(lt(index[1], index[0])) and (
                    own is whole or context.proves(iff(p.guard, all_of(others, whole)))
                ):
                    named = p._replace(factors=(*rest, entry(EDGE, *index)))
                    return self.folded(context, named.without(x, ints.ZERO))
        return p

    def normal(self, p: Product) -> Sum:
        """An equal sum, in which a chain that has `paths` at all ends with an edge and `paths`.

        Chains with at most one edge then cancel whenever their sum is 0.
        """
        edges, paths = p.named(EDGE), p.named(PATHS)
        if len(paths) != 1 or len(edges) > 1:
            return (p,)
        return tuple(self._turned(p, *paths, *edges) if edges else self._unfolded(p, *paths))

    def unfolded(self, p: Product) -> Sum:
        """An equal sum, in which `paths` has given up its first edge."""
        paths = p.named(PATHS)
        return tuple(self._unfolded(p, *paths)) if len(paths) == 1 else (p,)

    def _chain(self, p: Product, paths: Term, *steps: tuple[str, Term, Term]) -> Product:
        """The product times these edges and paths, with a node between each two."""
        given = dict(zip(self.holes, paths.args[2:], strict=True))
        for n, (name, t, s) in enumerate(steps):
            holes = self.edge_holes if name == EDGE else self.holes
            node = self.node_at(t, given) if n else Product()
            factors = (*p.factors, *node.factors, entry(name, t, s, *(given[v] for v in holes)))
            p = p._replace(factors=factors, scale=p.scale * node.scale).given(lt(s, t))
        return p

    def _unfolded(self, p: Product, paths: Term) -> Iterator[Product]:
        """The definition."""
        (t, s, *_), (a,) = paths.args, summed_variables(1, p.depth)
        rest = p._replace(factors=tuple(f for f in p.factors if f is not paths))
        yield self._chain(rest, paths, (EDGE, t, s))
        yield self._chain(rest._replace(depth=p.depth + 1), paths, (EDGE, t, a), (PATHS, a, s))

    def _turned(self, p: Product, paths: Term, edge: Term) -> Iterator[Product]:
        """Weigh a path by its last inner token `b`, with `w(b)`. That is the weight of its first,
        plus `w(b) - w(a)` for each of its inner edges from `a` to `b`.

        Side condition: `b` is summed over, and is read by nothing but this chain and the guard.
        """
        (t, b, *others), s = paths.args, edge.args[1]
        given = dict(zip(self.holes, others, strict=True))
        chain = self._chain(Product(), paths, (PATHS, t, b), (EDGE, b, s))
        factors = list(p.factors)
        for factor in chain.factors:
            if factor in factors:
                factors.remove(factor)
        is_chain = len(factors) + len(chain.factors) == len(p.factors) and b in p.variables
        if not is_chain or any(b in x.free for x in (t, s, *given.values(), *factors)):
            yield p
            return
        rest = p._replace(factors=tuple(factors), scale=p.scale / chain.scale)
        yield self._chain(rest, paths, (EDGE, t, b), (PATHS, b, s))
        (a,) = summed_variables(1, p.depth)
        steps = (PATHS, t, a), (EDGE, a, b), (PATHS, b, s)
        rest = rest._replace(depth=p.depth + 1)
        yield self._chain(rest, paths, *steps)
        yield from products.scaled((self._chain(rest.map(assign((b,), (a,))), paths, *steps),), -1)


def _holes(factors: tuple[Term, ...]) -> Index:
    free = frozenset().union(*(f.free for f in factors))
    return tuple(ordered(free - {LATER, EARLIER, INNER}))
