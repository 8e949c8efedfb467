"""Lays out a model's nodes for the HTML report: in rows, each below all that it reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

from theformalera.emit.pictures import WIDTH

_BOX_WIDTH, _BOX_HEIGHT, _GAP, _ROW, _MARGIN = 110, 24, 9, 44, 8
Flow = Mapping[str, Sequence[str]]
_Stop = tuple[str, int]
"""A node in its own row. In a later row, its edges as they pass between the boxes."""


@dataclass(frozen=True)
class Graph:
    boxes: Mapping[str, tuple[float, float]]
    """Each node's centre."""
    edges: Sequence[str]
    """SVG paths."""
    width: float
    height: float
    box: tuple[int, int] = (_BOX_WIDTH, _BOX_HEIGHT)


def graph(flow: Flow) -> Graph:
    """`flow` has the inputs of each node."""
    rows = _rows(flow)
    above: dict[_Stop, list[_Stop]] = {}
    for name, inputs in flow.items():
        above[name, rows[name]] = [(source, rows[name] - 1) for source in inputs]
        for source in inputs:
            above |= {(source, r): [(source, r - 1)] for r in range(rows[source] + 1, rows[name])}
    x: dict[_Stop, float] = {}
    for row in range(max(rows.values()) + 1):
        stops = [stop for stop in above if stop[1] == row]
        wanted = {stop: fmean(x[s] for s in above[stop]) for stop in stops if above[stop]}
        for stop in (stop for stop in stops if not above[stop]):
            # One with no input goes beside the others that its readers have.
            beside = [s for own in above.values() if stop in own for s in own if s in wanted]
            wanted[stop] = min((wanted[s] for s in beside), default=0) - 1
        x |= _spread(wanted, {stop: _BOX_WIDTH * (rows[stop[0]] == row) for stop in stops})
    span = max(x.values()) - min(x.values())
    width = max(WIDTH, span + _BOX_WIDTH + 2 * _MARGIN)
    left = (width - span) / 2 - min(x.values())

    def centre(stop: _Stop) -> tuple[float, float]:
        return round(x[stop] + left, 1), _MARGIN + _BOX_HEIGHT / 2 + stop[1] * _ROW

    edges = []
    for stop, sources in above.items():
        for (x0, y0), (x1, y1) in ((centre(source), centre(stop)) for source in sources):
            top, middle, bottom = y0 + _BOX_HEIGHT / 2, (y0 + y1) / 2, y1 - _BOX_HEIGHT / 2
            edges.append(f"M{x0} {y0}V{top}C{x0} {middle} {x1} {middle} {x1} {bottom}V{y1}")
    boxes = {name: centre((name, rows[name])) for name in flow}
    return Graph(boxes, edges, width, max(y for _, y in boxes.values()) + _BOX_HEIGHT / 2 + _MARGIN)


def _rows(flow: Flow) -> dict[str, int]:
    rows: dict[str, int] = {}
    for name in TopologicalSorter(flow).static_order():
        rows[name] = max((rows[source] + 1 for source in flow[name]), default=0)
    for name in (name for name in flow if not flow[name]):
        rows[name] = min((rows[reader] - 1 for reader in flow if name in flow[reader]), default=0)
    return rows


def _spread(wanted: Mapping[_Stop, float], widths: Mapping[_Stop, int]) -> dict[_Stop, float]:
    """The places nearest to the wanted ones at which nothing overlaps."""
    stops = sorted(wanted, key=wanted.__getitem__)
    packed = {stops[0]: 0.0}
    for before, stop in pairwise(stops):
        packed[stop] = packed[before] + (widths[before] + widths[stop]) / 2 + _GAP

    def shift(run: list[_Stop]) -> float:
        return fmean(wanted[stop] - packed[stop] for stop in run)

    runs: list[list[_Stop]] = []
    for stop in stops:
        runs.append([stop])
        while len(runs) > 1 and shift(runs[-2]) > shift(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    return {stop: packed[stop] + shift(run) for run in runs for stop in run}
