"""One pack for each Triton release: what that release does and does not accept.

`scripts/confirm_rules.py` checks a pack against its release.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Pack:
    version: str
    missing: frozenset[str]
    """The functions of `triton.language` that another release has and this one lacks."""
    missing_keywords: frozenset[tuple[str, str]]
    """Likewise for (function, keyword)."""
    least_dot_k: Mapping[int, int]
    """By the bits in an operand."""
    block_pointers: bool = True
    ordered_cat: bool = False
    infers_dot_dtype: bool = False
    chained_comparisons: bool = False
    assignment_expressions: bool = False
    checks_autotune_names: bool = False
    widens_bf16_scans: bool = True


_NEW_IN_3_9 = frozenset({"atomic_load", "atomic_poll", "atomic_store"})
_KEYWORDS_NEW_IN_3_9 = frozenset({("cumprod", "dtype"), ("fdiv", "approx")})

_3_6 = Pack(
    "3.6.0",
    _NEW_IN_3_9 | {"expect_zero", "aggregate_replace", "squeeze", "unsqueeze", "to_tensor"},
    _KEYWORDS_NEW_IN_3_9 | {("topk", "descending"), ("cat", "dim")},
    least_dot_k={8: 32, 16: 16, 32: 16, 64: 16},
)
_3_7 = replace(
    _3_6,
    version="3.7.1",
    missing=_NEW_IN_3_9 | {"expect_zero", "aggregate_replace"},
    missing_keywords=_KEYWORDS_NEW_IN_3_9 | {("topk", "descending")},
    ordered_cat=True,
)
_3_8 = replace(
    _3_7,
    version="3.8.0",
    missing=_NEW_IN_3_9,
    missing_keywords=_KEYWORDS_NEW_IN_3_9,
    least_dot_k={8: 32, 16: 16, 32: 8, 64: 4},
    infers_dot_dtype=True,
    assignment_expressions=True,
)
_3_9 = replace(
    _3_8,
    version="3.9.0",
    missing=frozenset(),
    missing_keywords=frozenset(
        {("load", "boundary_check"), ("load", "padding_option"), ("store", "boundary_check")}
    ),
    block_pointers=False,
    chained_comparisons=True,
    checks_autotune_names=True,
    widens_bf16_scans=False,
)

PACKS = {pack.version: pack for pack in (_3_6, _3_7, _3_8, _3_9)}
