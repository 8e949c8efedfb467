"""The geometry of the HTML report's pictures. The template turns it into SVG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH = 960
WINDOW = 48
"""How many addresses around a fault are drawn one by one."""
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW, _MARGIN = 110, 24, 119, 38, 8


@dataclass(frozen=True)
class Square:
    kind: str
    """`element`, `padding` or `outside`."""
    touched: bool
    faulty: bool


@dataclass(frozen=True)
class Footprint:
    """A faulty tile against its tensor. Addresses count elements from the pointer."""

    pointer: str
    shape: tuple[int, ...]
    extent: tuple[int, int]
    who: str
    """What touches the `runs`."""
    runs: tuple[tuple[int, int], ...]
    focus: int
    entry: str | None
    """The name of the element at `focus`, if there is one."""
    cells: tuple[Square, ...]

    def x(self, address: float) -> float:
        """Where an address lies on a bar that spans the tensor, the tile and the fault."""
        ends = [*self.extent, self.focus, *(end for run in self.runs for end in run)]
        share = (address - min(ends)) / (max(ends) + 1 - min(ends))
        return round(_MARGIN + share * (WIDTH - 2 * _MARGIN), 1)


@dataclass(frozen=True)
class Graph:
    boxes: Mapping[str, tuple[float, float]]
    """Each node's centre."""
    edges: Sequence[str]
    """SVG paths."""
    height: float
    box: tuple[int, int] = (_BOX_WIDTH, _BOX_HEIGHT)


_ATTENTION = ("attn.core", "attn.prefill", "attn.extend")
_DELTA = ("gdn.core", "gdn.prefill")
_CONV = ("gdn.conv", "gdn.conv_step")
QWEN_FLOW: dict[str, tuple[float, int, tuple[str, ...]]] = {
    "embed": (3.5, 0, ()),
    "input_norm": (3.5, 1, ("embed",)),
    "attn.q_proj": (1, 3, ("input_norm",)),
    "attn.k_proj": (2, 3, ("input_norm",)),
    "attn.v_proj": (3, 3, ("input_norm",)),
    "attn.split_gate": (1, 4, ("attn.q_proj",)),
    "attn.rope_table": (0, 5, ()),
    "attn.q_norm": (1, 5, ("attn.split_gate",)),
    "attn.k_norm": (2, 5, ("attn.k_proj",)),
    "attn.rope": (1, 6, ("attn.rope_table", "attn.q_norm", "attn.k_norm")),
    "attn.kv_write": (3, 7, ("attn.rope", "attn.v_proj")),
    **{name: (n + 1, 8, ("attn.rope", "attn.kv_write")) for n, name in enumerate(_ATTENTION)},
    "attn.gate": (2, 9, _ATTENTION),
    "attn.o_proj": (2, 10, ("attn.gate",)),
    "gdn.in_proj_qkv": (4, 3, ("input_norm",)),
    "gdn.in_proj_a": (5, 3, ("input_norm",)),
    "gdn.in_proj_b": (6, 3, ("input_norm",)),
    "gdn.in_proj_z": (7, 3, ("input_norm",)),
    **{name: (n + 4, 5, ("gdn.in_proj_qkv",)) for n, name in enumerate(_CONV)},
    "gdn.gates": (6, 4, ("gdn.in_proj_a", "gdn.in_proj_b")),
    "gdn.l2norm": (4.5, 6, _CONV),
    **{name: (n + 5, 8, ("gdn.l2norm", "gdn.gates")) for n, name in enumerate(_DELTA)},
    "gdn.out_norm": (7, 9, (*_DELTA, "gdn.in_proj_z")),
    "gdn.out_proj": (7, 10, ("gdn.out_norm",)),
    "attn_residual": (3.5, 11, ("attn.o_proj", "gdn.out_proj")),
    "post_attn_norm": (3.5, 12, ("attn_residual",)),
    "mlp.gate_proj": (3, 13, ("post_attn_norm",)),
    "mlp.up_proj": (4, 13, ("post_attn_norm",)),
    "mlp.act": (3.5, 14, ("mlp.gate_proj", "mlp.up_proj")),
    "mlp.down_proj": (3.5, 15, ("mlp.act",)),
    "mlp_residual": (3.5, 16, ("mlp.down_proj",)),
    "final_norm": (3.5, 17, ("mlp_residual",)),
    "lm_head": (3.5, 18, ("final_norm",)),
}
"""Each node's column, row and main inputs. The residual stream and the gate are left undrawn."""


def graph(flow: Mapping[str, tuple[float, int, tuple[str, ...]]]) -> Graph:
    boxes = {
        name: (_MARGIN + _BOX_WIDTH / 2 + column * _COLUMN, _MARGIN + _BOX_HEIGHT / 2 + row * _ROW)
        for name, (column, row, _) in flow.items()
    }
    edges = []
    for name, (_, _, inputs) in flow.items():
        for source in inputs:
            (x0, y0), (x1, y1) = boxes[source], boxes[name]
            edges.append(f"M{x0} {y0}V{y1 - _ROW / 2}H{x1}V{y1}")
    return Graph(boxes, edges, max(y for _, y in boxes.values()) + _BOX_HEIGHT / 2 + _MARGIN)
