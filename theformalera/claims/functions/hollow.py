"""Runs a program that was sized for a GPU, without the time or the memory for its large tensors.

A *hollow* tensor is an ordinary one, full of zeros that stand for values which were not computed.
"""

from __future__ import annotations

import math
import mmap
from contextlib import suppress
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

LARGEST_REAL = 2**17
_LARGEST_INTEGERS = 2**22
"""Integers may be addresses, whose values matter."""
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)
_META = torch.device("meta")


def _has_storage(x: Any) -> bool:
    return type(x) in (torch.Tensor, torch.nn.Parameter) and x.layout is torch.strided


def is_hollow(x: Any) -> bool:
    return _has_storage(x) and getattr(x.untyped_storage(), "is_hollow", False)


def mark(x: Any, hollow: bool = True) -> None:
    if _has_storage(x):
        x.untyped_storage().is_hollow = hollow


def _is_large(count: int, dtype: Any) -> bool:
    return count > (_LARGEST_INTEGERS if dtype in (torch.int32, torch.int64) else LARGEST_REAL)


def _zeros(like: Any) -> Any:
    """Pages that are never written take no memory."""
    size = max(like.untyped_storage().nbytes(), like.element_size())
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    made = torch.empty(0, dtype=like.dtype, device="cpu")
    mark(made.set_(storage, like.storage_offset(), like.shape, like.stride()))
    return made


def _is_costly(operation: Any, args: Any, keywords: dict[str, Any], tensors: list[Any]) -> bool:
    name = operation.overloadpacket.__name__
    if not tensors or name.startswith("new_"):
        sizes = next((x for x in args if isinstance(x, list | tuple)), ())
        usual = torch.int64 if name == "randint" else tensors[0].dtype if tensors else None
        return _is_large(math.prod(sizes), keywords.get("dtype") or usual)
    return any(_is_large(x.numel(), x.dtype) for x in tensors)


def result_of(operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
    """An operation's true result if that is cheap, and else a hollow one."""
    tensors = [x for x in tree_leaves((args, keywords)) if isinstance(x, torch.Tensor)]
    is_view = operation.is_view or torch.Tag.inplace_view in operation.tags
    is_plain = operation.namespace == "aten" and all(map(_has_storage, tensors))
    if is_plain and not is_view and _is_costly(operation, args, keywords, tensors):
        if operation.overloadpacket.__name__.endswith("_"):
            tree_map_only(torch.Tensor, mark, args[0])
            return args[0]
        if "out" in keywords:
            mark(keywords["out"])
            return keywords["out"]
        # With no rule for its shape, it is run after all.
        with suppress(NotImplementedError, RuntimeError):
            blanks, named = tree_map_only(torch.Tensor, _blank, (args, keywords))
            named |= {"device": _META} if "device" in named or not tensors else {}
            return tree_map_only(torch.Tensor, _zeros, operation(*blanks, **named))
    result = operation(*args, **keywords)
    if not is_view and any(map(is_hollow, tensors)):
        tree_map_only(torch.Tensor, mark, result)
    return result


def _blank(x: Any) -> Any:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=_META)


class Hollow(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # The default imports all of dynamo.

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            return result_of(operation, args, kwargs or {})
