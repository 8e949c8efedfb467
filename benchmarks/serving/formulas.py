"""What several references share."""

import torch

FP8 = torch.float8_e4m3fn


def rms(x, eps):
    x = x.float()
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)


def rope_halves(x, cos, sin):
    a, b = x.float().chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def rope_pairs(x, cos, sin):
    a, b = x.float()[..., 0::2], x.float()[..., 1::2]
    return torch.stack([a * cos - b * sin, b * cos + a * sin], -1).flatten(-2)


def to_fp8(x):
    return x.clamp(-448, 448).to(FP8)


def e2m1(packed):
    """Two fp4 values to a byte, the low nibble first."""
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
    return values[torch.stack([packed & 15, packed >> 4], -1).flatten(-2).long()]


def block_ends(ids, experts, block):
    """Where each expert's slots end, once they are sorted and padded to whole blocks."""
    counts = (ids.flatten()[:, None] == torch.arange(experts, device=ids.device)).sum(0)
    return ((counts + block - 1) // block * block).cumsum(0)


def sorted_places(ids, experts, block):
    flat, ends = ids.flatten(), block_ends(ids, experts, block)
    hit = flat[:, None] == torch.arange(experts, device=ids.device)
    starts = torch.cat([ends.new_zeros(1), ends[:-1]])
    return starts[flat] + (hit.cumsum(0) * hit).sum(1) - 1


def token_table(ids, experts, block):
    """What `moe_align_block_size` leaves: the slots, each block's expert, and the length in use."""
    n, ends = ids.numel(), block_ends(ids, experts, block)
    size = n + experts * (block - 1)
    places, order = sorted_places(ids, experts, block), torch.arange(n, device=ids.device)
    slots = ends.new_full((size,), n).scatter(0, places, order)
    owners = (torch.arange(0, size, block, device=ids.device)[:, None] >= ends).sum(1)
    return slots.int(), owners.int(), ends[-1:].int()


def per_head_fp8(x):
    top = x.float().abs().amax((2, 3))
    scale = torch.where(top > 1e-12, 448 / top, 1)
    return to_fp8(x * scale[..., None, None]), torch.where(top > 1e-12, top / 448, 1)


def per_tensor_fp8(x):
    return to_fp8(x * (448 / x.float().abs().amax().clamp(min=1e-12)))
