"""Makes Triton's interpreter round each value to its own type. The roundings are torch's."""

import numpy as np
import torch
import triton.language as tl
from triton.runtime import interpreter

from theformalera import dtypes

TYPES = {
    "fp16": tl.float16,
    "bf16": tl.bfloat16,
    "fp8e4m3": tl.float8e4nv,
    "fp8e5m2": tl.float8e5,
}
_NAMES = {str(kind): name for name, kind in TYPES.items()}


def rounded(data, name):
    """The nearest values of a type, held in fp32. Triton's casts to fp8 saturate."""
    x = torch.from_numpy(np.array(data, np.float32))
    if name in dtypes.FP8:
        x = x.clamp(-dtypes.FORMATS[name].largest, dtypes.FORMATS[name].largest)
    return x.to(getattr(torch, dtypes.TORCH_NAMES[name])).float().numpy()


def _settle(handle):
    if name := _NAMES.get(str(handle.dtype.scalar)):
        handle.data = rounded(handle.data, name)


def _tree_sum(self, tile):
    """Add by halves, so that each partial sum is rounded."""
    data = np.moveaxis(tile.handle.data, self.axis or 0, 0)
    data = data.reshape(-1) if self.axis is None else data
    while half := len(data) // 2:
        data = interpreter.TensorHandle(data[:half] + data[half:], tile.dtype).data
    kept = self.keep_dims and self.axis is not None
    return self.to_tensor(np.expand_dims(data[0], self.axis) if kept else data[0], tile.dtype)


def install():
    builder, plain = interpreter.interpreter_builder, interpreter._get_np_dtype
    handle = interpreter.TensorHandle

    def held_as(kind):
        return np.dtype(np.float32) if str(kind.scalar) in _NAMES else plain(kind)

    interpreter._get_np_dtype, interpreter._validate_np_data_size = held_as, lambda *_: True
    handle.__post_init__, interpreter.ReduceOps.sum = _settle, _tree_sum
    builder.cast_impl = lambda x, kind: handle(x.data.astype(held_as(kind)), kind.scalar)
    builder.create_fp_to_fp = lambda x, kind, _: builder.cast_impl(x, kind)
    builder.create_dot = lambda a, b, c, *_: handle(a.data @ b.data + c.data, c.dtype.scalar)
