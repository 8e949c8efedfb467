"""ATen's operations on symbolic tensors. Autograd, and whatever is not a known layer, end here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from theformalera.claims.functions import graph, views
from theformalera.claims.functions.derivatives import BACKWARD
from theformalera.claims.functions.graph import Evaluator, Expr, Given
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder, strides_in
from theformalera.claims.functions.result_strides import channels_last
from theformalera.claims.functions.tensors import Window
from theformalera.core.program.strides import dense_strides
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Term
from theformalera.core.torch.array import OPS
from theformalera.errors import Unsupported

_PLACEMENT = ("device", "layout", "pin_memory", "non_blocking", "memory_format")
_FILLS = {"empty": None, "zeros": 0, "ones": 1}
_SPACES = {"torch": torch, "F": F, "linalg": torch.linalg, "Tensor": torch.Tensor}
_CPU_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
"""What `F.scaled_dot_product_attention` becomes inside one of torch's own layers."""
_REDUCTIONS = ("sum", "mean", "amax", "amin")


def _key(indices: Any) -> Any:
    return tuple(slice(None) if index is None else index for index in indices)


def _index_put(x: Any, indices: Any, values: Any, accumulate: bool = False, *_: Any) -> Any:
    if accumulate:
        return x.index_put(indices, values, True)
    x = x.clone()
    x[_key(indices)] = values
    return x


def _convolution(x: Any, w: Any, bias: Any, stride: Any, padding: Any, *rest: Any) -> Any:
    dilation, transposed, extra, groups = rest
    if transposed:
        layer = getattr(F, f"conv_transpose{w.ndim - 2}d")
        return layer(x, w, bias, stride, padding, extra, groups, dilation)
    return getattr(F, f"conv{w.ndim - 2}d")(x, w, bias, stride, padding, dilation, groups)


_RENAMED: dict[str, Callable[..., Any]] = {
    **BACKWARD,
    "_softmax": lambda x, dim, _: x.softmax(dim),
    "_log_softmax": lambda x, dim, _: x.log_softmax(dim),
    "elu": lambda x, alpha=1, scale=1, inner=1: (
        scale * torch.where(x > 0, x, alpha * (torch.exp(x * inner) - 1))
    ),
    "index": lambda x, indices: x[_key(indices)],
    "index_put": _index_put,
    "_index_put_impl": _index_put,
    "embedding": lambda weight, ids, *_: F.embedding(ids, weight),
    "constant_pad_nd": lambda x, pad, value=0: F.pad(x, pad, value=value),
    "convolution": _convolution,
    "scalar_tensor": lambda value, dtype=None: torch.full((), value, dtype=dtype or torch.float32),
    "linalg_vector_norm": torch.linalg.vector_norm,
    **{f"__{name}__": getattr(torch, f"bitwise_{name}") for name in ("and", "or", "xor")},
    "__lshift__": torch.bitwise_left_shift,
    "__rshift__": torch.bitwise_right_shift,
}


def _namesake(name: str) -> Callable[..., Any] | None:
    spaces = (space for prefix, space in _SPACES.items() if f"{prefix}.{name}" in OPS)
    return _RENAMED.get(name) or next((getattr(s, name) for s in spaces if hasattr(s, name)), None)


class Aten:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.path = recorder, recorder.path

    def __call__(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """The operation's result, or NotImplemented."""
        name, recorder = operation.overloadpacket.__name__, self.recorder
        if name == _CPU_ATTENTION and not (args[3:] and args[3]):  # It has no dropout.
            given = {"is_causal": bool(args[4:] and args[4]), **keywords}
            found = recorder.compute(F.scaled_dot_product_attention, tuple(args[:3]), given)
            unused = graph.garbage(found.sizes[:-1], torch.float32)
            return recorder.tensors("attention", (found, unused), args[:3])
        if torch.Tag.nondeterministic_seeded in operation.tags:
            return NotImplemented
        found = self._view(name, operation._overloadname, *args, **keywords) if args else None
        if found is None:
            found = self._new(name, *args, **keywords)
        if isinstance(found, Window):
            return recorder.tensor(found)
        if found is not None:
            return [recorder.tensor(part) for part in found]
        keywords = {n: x for n, x in keywords.items() if n not in _PLACEMENT}
        in_place = name.endswith("_") and not name.endswith("__")
        name, target = (
            name[: len(name) - in_place],
            args[0] if in_place else keywords.pop("out", None),
        )
        if torch.Tag.inplace_view in operation.tags:
            return args[0] if name == "detach" else NotImplemented
        if name in _REDUCTIONS and args[1:2] == ([],):
            args = (args[0], list(range(args[0].ndim)) or None, *args[2:])
        if (computed := self._compute(name, args, keywords)) is None:
            return NotImplemented
        if target is None:
            return recorder.tensors(name, computed, args)
        window = recorder.window(target)
        if name not in ("copy", "fill", "zero") and not self._fits(computed, window):
            raise Stuck(f"{operation} into a tensor of another shape or kind of type")
        self._refuse_overlap(target, args)
        recorder.write(window, computed)
        return target

    def opaque(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """An operation that is not understood gives free values: the same for the same operands.

        Its shapes come from torch, so they must be fixed.
        """
        recorder, schema = self.recorder, operation._schema
        given = recorder.frozen(args), recorder.frozen(sorted(keywords.items()))
        flat = list(graph.parts(given))
        pure = not schema.is_mutable and not any(r.alias_info for r in schema.returns)
        pure &= not {torch.Tag.nondeterministic_seeded, torch.Tag.dynamic_output_shape} & set(
            operation.tags
        )
        fixed = not any(x.variables if isinstance(x, Expr) else isinstance(x, Term) for x in flat)
        operands = [x for x in flat if isinstance(x, Expr)]
        if not (pure and fixed and operands and operation.namespace == "aten") or any(
            x.is_launched or x.function is graph.unset for x in operands
        ):
            raise Stuck(f"the operation {operation}")
        with recorder.pausing():
            leaves = {
                x: torch.empty([n.data for n in x.sizes], dtype=x.dtype, device="meta")
                for x in operands
            }
            try:
                found = Evaluator(leaves, lambda term: term.data).call(operation, *given)
            except Exception:
                raise Stuck(f"the operation {operation}") from None
        recorder.approximate = recorder.has_opaque = True
        stem = recorder.opaque.setdefault(
            graph.key_of((operation, given)), recorder.name(operation.overloadpacket.__name__)
        )
        made = [
            graph.expr(Given(f"{stem}_{n}"), (), tuple(map(ints.const, x.shape)), x.dtype)
            for n, x in enumerate(graph.parts(found))
        ]
        return recorder.tensors(
            "", made[0] if isinstance(found, torch.Tensor) else tuple(made), args
        )

    def _fits(self, found: Any, w: Window) -> bool:
        alike = isinstance(found, Expr) and len(found.sizes) == w.rank
        if not alike or not torch.can_cast(found.dtype, w.dtype):
            return False
        return self.path.decide(logic.same(found.sizes, w.sizes))

    def _refuse_overlap(self, target: Any, args: Any) -> None:
        """Torch works through the entries in no fixed order."""
        own = self.recorder.window(target)
        for x in graph.parts(args):
            w = self.recorder.window(x) if isinstance(x, torch.Tensor) else None
            shares = w is not None and w.storage in (own.storage, *own.storage.twins)
            if w and shares and w.read() is not own.read() and not self._apart(w, own):
                raise Stuck("a torch operation in place, between tensors that may overlap,")

    def _apart(self, a: Window, b: Window) -> bool:
        """Whether two slices of one storage lie on either side of a position along some dim."""
        cuts = [
            w.steps[0].args
            for w in (a, b)
            if len(w.steps) == 1 and w.steps[0].read is views.stripped
        ]
        if a.storage is not b.storage or len(cuts) < 2 or cuts[0][0] != cuts[1][0]:
            return False
        (_, i, m, s), (_, j, n, t) = cuts
        return self.path.proves(logic.any_of(logic.le(i + m * s, j), logic.le(j + n * t, i)))

    def _compute(self, name: str, args: Any, keywords: dict[str, Any]) -> Any:
        recorder = self.recorder
        if name == "copy" or (name == "fill" and isinstance(args[1], torch.Tensor)):
            return recorder.window(args[1]).read()
        if name in ("fill", "zero"):
            w = recorder.window(args[0])
            return self._filled(w.sizes, args[1] if name == "fill" else 0, w.dtype)
        function = _namesake(name)
        try:
            return function and recorder.compute(function, args, keywords)
        except Unsupported as error:
            raise Stuck(error.construct) from None

    def _filled(self, sizes: Index, value: Any, dtype: Any) -> Expr:
        if value is None:
            return graph.garbage(sizes, dtype)
        value = self.recorder.frozen(value)
        return graph.expr(graph.filled, (sizes, 0 if value == 0 else value, dtype), sizes, dtype)

    def _sizes(self, given: Any) -> Index:
        return tuple(map(self.recorder.numbers.integer, given))

    def _new(self, name: str, *args: Any, dtype: Any = None, **options: Any) -> Window | None:
        """A tensor that holds a constant, garbage or a copy."""
        recorder, stem = self.recorder, name.removeprefix("new_").removesuffix("_like")
        stem = stem.removesuffix("_strided")
        if name in ("slice_backward", "select_backward"):
            grad = recorder.window(args[0])
            whole = recorder.result("zeros", graph.zeros(self._sizes(args[1]), grad.dtype), [grad])
            part = self._view(name.removesuffix("_backward"), "", recorder.tensor(whole), *args[2:])
            recorder.write(part, grad.read())
            return whole
        if stem not in (*_FILLS, "full", "clone", "_to_copy") or "out" in options:
            return None
        like = [recorder.window(args[0])] if isinstance(args[0], torch.Tensor) else []
        rest = args[len(like) :]
        is_sized = not like or name.startswith("new_")
        sizes = self._sizes(rest[0]) if is_sized else like[0].sizes
        if not self.path.decide(logic.all_of(*map(logic.nonnegative, sizes))):
            raise RuntimeError(f"a tensor cannot have the negative size in {list(sizes)}")
        value = rest[-1] if stem == "full" else _FILLS.get(stem)
        kinds = ((bool, torch.bool), (int, torch.int64)) if stem == "full" else ()
        usual = next((t for kind, t in kinds if isinstance(value, kind)), torch.get_default_dtype())
        dtype = dtype or (like[0].dtype if like else usual)
        copies = stem in ("clone", "_to_copy")
        contents = (
            graph.cast(like[0].read(), dtype) if copies else self._filled(sizes, value, dtype)
        )
        on_gpu, form = any(w.storage.on_gpu for w in like), options.get("memory_format")
        if name.endswith("_strided"):
            return self._strided(contents, self._sizes(rest[1]), on_gpu)
        if is_sized or form not in (None, torch.preserve_format):
            return recorder.allocate(
                contents, strides_in(order_of(form, len(sizes)), sizes), on_gpu=on_gpu
            )
        return recorder.result(name, contents, like)

    def _strided(self, contents: Expr, strides: Index, on_gpu: bool) -> Window:
        sizes = contents.sizes
        if views.dense_order(self.path, sizes, strides) is not None:
            return self.recorder.allocate(contents, strides, on_gpu=on_gpu)
        span = ints.total([(n - 1) * s for n, s in zip(sizes, strides, strict=True)]) + 1
        flat = graph.garbage((ints.maximum(span, 0),), contents.dtype)
        whole = self.recorder.allocate(flat, dense_strides(flat.sizes), on_gpu=on_gpu)
        return views.as_strided(self.path, whole, sizes, strides, ints.ZERO)

    def _view(self, name: str, overload: str, x: Any, *rest: Any, **_: Any) -> Any:
        """A window, a list of them, or None if the operation is no view."""
        if not isinstance(x, torch.Tensor):
            return None
        path, integer, w = self.path, self.recorder.numbers.integer, self.recorder.window(x)
        match name:
            case "detach" | "alias" | "_conj":
                return w
            case "lift_fresh" | "lift_fresh_copy":
                return self.recorder.allocate(w.read(), w.strides, on_gpu=False)
            case "view" | "_unsafe_view" | "reshape" | "_reshape_alias" if overload != "dtype":
                return self.recorder.reshape(w, self._sizes(rest[0]))
            case "view":
                return views.retyped(w, rest[0])
            case "permute":
                return views.permute(w, rest[0])
            case "t":
                return views.transpose(w, 0, -1)
            case "transpose":
                return views.transpose(w, *rest)
            case "slice":
                dim, start, stop, step = list(rest) + [0, None, None, 1][len(rest) :]
                first, last = (None if end is None else integer(end) for end in (start, stop))
                return views.sliced(path, w, dim, first, last, integer(step))
            case "select":
                return views.select(path, w, rest[0], integer(rest[1]))
            case "unsqueeze":
                return views.unsqueeze(w, rest[0])
            case "squeeze":
                return views.squeeze(path, w, list(graph.parts(rest[0])) if rest else range(w.rank))
            case "expand":
                return views.expand(path, w, self._sizes(rest[0]))
            case "split" | "split_with_sizes":
                dim = views.axis(rest[1] if rest[1:] else 0, w.rank)
                listed = isinstance(rest[0], list | tuple)
                each = (
                    self._sizes(rest[0])
                    if listed
                    else views.pieces(path, w.sizes[dim], integer(rest[0]))
                )
                return views.split(path, w, each, dim)
            case "unbind":
                dim = views.axis(rest[0] if rest else 0, w.rank)
                count = path.constant(w.sizes[dim])
                return [views.select(path, w, dim, ints.const(n)) for n in range(count)]
            case "unfold":
                return views.unfold(path, w, rest[0], integer(rest[1]), integer(rest[2]))
        return None


def order_of(memory_format: Any, rank: int) -> list[int]:
    if memory_format in (None, torch.contiguous_format, torch.preserve_format):
        return list(range(rank))
    if rank != (4 if memory_format is torch.channels_last else 5):
        raise RuntimeError(f"a tensor with {rank} dims cannot have the format {memory_format}")
    return channels_last(rank)
