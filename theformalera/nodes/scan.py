"""`tfe.scan`, on real tensors or symbolic ones. Importing this does not import torch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from theformalera.spec import TRACING


def scan(step: Callable[..., Any], init: Any, xs: Any, dim: int = 1, lengths: Any = None) -> Any:
    """Run `state, y = step(state, *slices)` along `dim` of `xs`.

    Return the final state, and each `y` stacked along `dim`. With `lengths`, row `b` of the
    state stops changing after `lengths[b]` steps.
    """
    if TRACING.get():
        from theformalera.core.torch.recurrence import scan as run
    else:
        from theformalera.nodes.running import scan as run
    return run(step, init, xs, dim, lengths)
