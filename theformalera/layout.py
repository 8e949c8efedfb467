"""How a logical tensor lies in memory. Values are recorded as given and checked when verified.

A size, stride or offset is an int, or a string that holds an expression.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ParamSpec

P = ParamSpec("P")


@dataclass(frozen=True)
class Layout:
    """One call of a constructor below."""

    kind: str
    args: tuple[Any, ...]
    keywords: Mapping[str, Any]

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            return repr(getattr(value, "__qualname__", value))

        named = [f"{key}={shown(value)}" for key, value in self.keywords.items()]
        return f"{self.kind}({', '.join([*map(shown, self.args), *named])})"


SIGNATURES: dict[str, Callable[..., None]] = {}
"""For each kind, a function with the constructor's parameters."""


def _recorded(signature: Callable[P, None]) -> Callable[P, Layout]:
    SIGNATURES[signature.__name__] = signature

    @functools.wraps(signature)
    def record(*args: P.args, **keywords: P.kwargs) -> Layout:
        return Layout(signature.__name__, args, keywords)

    return record


@_recorded
def strided(*strides: int | str, offset: int | str = 0) -> None:
    """`x[i, j] = mem[offset + i * strides[0] + j * strides[1]]`, where the pointer is `mem`."""


@_recorded
def row_major(*dims: int | str) -> None:
    """Dense, last dim fastest. `dims` are the physical sizes, at least the logical ones."""


@_recorded
def col_major(*dims: int | str) -> None:
    """Dense, first dim fastest. `dims` are the physical sizes, in logical order."""


@_recorded
def permuted(*order: int) -> None:
    """Memory holds `x.permute(*order).contiguous()`."""


@_recorded
def interleaved(
    dim: int,
    parts: int,
    *,
    chunk: int | str = 1,
    part: int | None = None,
    inner: Layout | None = None,
) -> None:
    """Index `i` of part `p` along `dim` sits at `(i // chunk * parts + p) * chunk + i % chunk`."""


@_recorded
def concat(dim: int, *, inner: Layout | None = None) -> None:
    """The tensors bound to the pointer lie one after another along `dim`."""


@_recorded
def paged_kv(
    block_table: str,
    page: int | str,
    *,
    pages: int | str | None = None,
    inner: Layout | None = None,
) -> None:
    """`x[b, s, ...] = cache[block_table[b, s // page], s % page, ...]`."""


@_recorded
def ragged(cu_seqlens: str, *, total: int | str | None = None, inner: Layout | None = None) -> None:
    """`x[b, s, ...] = mem[cu_seqlens[b] + s, ...]`."""


@_recorded
def recurrent_state(
    slot: str,
    *,
    slots: int | str | None = None,
    pad: int | str | None = None,
    inner: Layout | None = None,
) -> None:
    """`x[b, ...] = pool[slot[b], ...]`. A row whose slot is `pad` must leave the pool alone."""


@_recorded
def blockwise_scaled(
    block: int | str | tuple[int | str, int | str], scale: str, *, inner: Layout | None = None
) -> None:
    """`w[i, j] = q[i, j] * scale[i // block[0], j // block[1]]`, where the pointer is `q`."""


@_recorded
def sorted_by_expert(
    ids: str,
    experts: int | str,
    block: int | str,
    *,
    owners: str,
    used: str,
    slots: int | str | None = None,
) -> None:
    """The flat positions of `ids`, expert by expert, each padded to whole blocks with their count.

    `owners[b]` is the expert of block `b`, and `used[0]` is how many slots that takes.
    """


@_recorded
def custom(function: str | Callable[..., Any]) -> None:
    """`"module:function"`, where `function(*index, **dims)` returns the offset."""
