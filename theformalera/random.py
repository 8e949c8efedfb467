"""Triton's seeded random numbers in plain PyTorch, so that a reference can name them.

Each function gives what its namesake in `triton.language` does. `seed` is an integer, or a tensor
with one. `offsets` is an integer tensor. Importing this does not import torch.
"""

from __future__ import annotations

from typing import Any

_LOW = 0xFFFFFFFF
_FACTORS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85


def randint4x(seed: Any, offsets: Any, n_rounds: int = 10) -> tuple[Any, ...]:
    """Philox's four unsigned 32-bit words, each as an int64."""
    import torch

    if offsets.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"offsets must be int32 or int64, not {offsets.dtype}")
    whole = offsets.long()
    zero = torch.zeros_like(whole)
    key = zero + seed
    keys = [key & _LOW, (key >> 32) & _LOW]
    words = whole & _LOW, (whole >> 32) & _LOW if offsets.dtype is torch.int64 else zero, zero, zero
    for _ in range(n_rounds):
        a, b = words[0] * _FACTORS[0], words[2] * _FACTORS[1]
        high_a, high_b = (a >> 32) & _LOW, (b >> 32) & _LOW
        words = high_b ^ words[1] ^ keys[0], b & _LOW, high_a ^ words[3] ^ keys[1], a & _LOW
        keys = [(k + step) & _LOW for k, step in zip(keys, _KEY_STEPS, strict=True)]
    return words


def randint(seed: Any, offsets: Any, n_rounds: int = 10) -> Any:
    return randint4x(seed, offsets, n_rounds)[0]


def _uniform(word: Any) -> Any:
    signed = ((word + 2**31) & _LOW) - 2**31
    return (-1 - signed).where(signed < 0, signed).float() * 4.6566127342e-10


def rand4x(seed: Any, offsets: Any, n_rounds: int = 10) -> tuple[Any, ...]:
    return tuple(map(_uniform, randint4x(seed, offsets, n_rounds)))


def rand(seed: Any, offsets: Any, n_rounds: int = 10) -> Any:
    """Uniform fp32 numbers in [0, 1)."""
    return _uniform(randint(seed, offsets, n_rounds))


def _normal(a: Any, b: Any) -> tuple[Any, Any]:
    radius = (-2.0 * _uniform(a).clamp(min=1.0e-7).log()).sqrt()
    angle = 6.283185307179586 * _uniform(b)
    return radius * angle.cos(), radius * angle.sin()


def randn4x(seed: Any, offsets: Any, n_rounds: int = 10) -> tuple[Any, ...]:
    words = randint4x(seed, offsets, n_rounds)
    return *_normal(*words[:2]), *_normal(*words[2:])


def randn(seed: Any, offsets: Any, n_rounds: int = 10) -> Any:
    """Standard normal fp32 numbers."""
    return _normal(*randint4x(seed, offsets, n_rounds)[:2])[0]
