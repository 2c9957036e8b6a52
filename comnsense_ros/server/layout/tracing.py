"""The borders between regions, as few straight lines."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.noding import groups_of
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.geometry.segments import lengths_of, lines_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.server.layout.scene import Scene

CORNER = 0.05
"""The cost of one more line, in m3: a squared distance from the border, along a length of it."""
OBLIQUE = 2.5  # times that, for a line that is not square to the building
SHORTEST = 0.25  # m between two junctions
_UNSEEN, _TALL = 0.25, 2.0  # weights of a border with no returns near it, and of one by a tall face
_LONGEST = 400  # points that are fitted at once


@dataclass(frozen=True, eq=False)
class Tracing:
    nodes: Floats
    edges: Ints
    """(n, 2) numbers of nodes."""
    moments: Floats
    """(n, 6) sums of 1, x, y, xx, xy and yy over the border along each edge."""


def fit(moments: Floats) -> tuple[Floats, Floats]:
    """The cost and the angle of the best line through each set of (..., 6) moments."""
    total, x, y, xx, xy, yy = np.moveaxis(moments, -1, 0)
    total = np.maximum(total, 1e-12)
    xx, xy, yy = xx - x * x / total, xy - x * y / total, yy - y * y / total
    square = np.minimum(xx, yy) + CORNER
    oblique = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy) + OBLIQUE * CORNER
    angles = np.where(oblique < square, np.arctan2(2 * xy, xx - yy) / 2, (yy > xx) * np.pi / 2)
    return np.minimum(square, oblique), angles


def trace(regions: Ints, scene: Scene) -> Tracing:
    patch = scene.patch
    weights = _UNSEEN + dilated(dilated(patch.struck + _TALL * patch.tall)).clip(max=1 + _TALL)
    weights = np.asarray(weights * scene.grid.cell, np.float32)
    ends: list[Floats] = [np.empty((0, 2, 2))]
    moments: list[Floats] = [np.empty((0, 6))]
    for cells in _borders(regions):
        points = scene.grid.corner + cells * scene.grid.cell
        middles = (points[:-1] + points[1:]) / 2
        own = _polyline(points, weights[scene.grid.cells(middles)])
        ends.append(own[0])
        moments.append(own[1])
    return _joined(np.concatenate(ends), np.concatenate(moments))


def _borders(regions: Ints) -> list[Floats]:
    """The lines between differing cells, from junction to junction, in cells."""
    padded = np.pad(regions, ((1, 1), (1, 1)))
    upright = np.argwhere(padded[1:-1, :-1] != padded[1:-1, 1:])[:, ::-1]
    level = np.argwhere(padded[:-1, 1:-1] != padded[1:, 1:-1])[:, ::-1]
    cracks = np.r_[
        np.stack([upright, np.add(upright, (0, 1))], 1), np.stack([level, np.add(level, (1, 0))], 1)
    ]
    merged = shapely.line_merge(shapely.multilinestrings(lines_of(cracks.astype(float))))
    borders: list[Floats] = [*map(shapely.get_coordinates, shapely.get_parts(merged))]
    rims, counts = np.unique([one[[0, -1]] @ (1, 1j) for one in borders], return_counts=True)
    for k, points in enumerate(borders):
        if counts[np.searchsorted(rims, points[0] @ (1, 1j))] == 2:  # a ring starts at a corner
            first = int(points.sum(axis=1).argmin())
            borders[k] = np.r_[points[first:-1], points[: first + 1]]
    return borders


@remembered
def _polyline(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The segments of least cost, by dynamic programming, and their moments."""
    x, y = ((points[:-1] + points[1:]) / 2).T
    # Borders bend towards a junction, where their walls are thick.
    rim = np.minimum(np.arange(len(x)), np.arange(len(x))[::-1])
    weights = weights * np.where(rim < 2, 0.2, 1)
    terms = np.stack([np.ones(len(x)), x, y, x * x, x * y, y * y], axis=1) * weights[:, None]
    sums = np.r_[np.zeros((1, 6)), terms.cumsum(axis=0)]
    stops = np.r_[0 : len(x) : len(x) // _LONGEST + 1, len(x)]
    costs, angles = fit(sums[stops][:, None] - sums[stops])
    best, before = np.zeros(len(stops)), np.zeros(len(stops), np.intp)
    for end in range(1, len(stops)):
        totals = best[:end] + costs[end, :end]
        before[end] = totals.argmin()
        best[end] = totals[before[end]]
    chosen = [len(stops) - 1]
    while chosen[-1]:
        chosen.append(int(before[chosen[-1]]))
    chosen.reverse()
    ends, moments, last = [], [], None
    for low, high in pairwise(chosen):
        own = sums[stops[high]] - sums[stops[low]]
        start, angle = points[stops[low]], angles[high, low]
        if last and abs(np.sin(angle - last[0])) < 0.1:  # a step joins two parallel lines
            normal = np.array([-np.sin(angle), np.cos(angle)])
            shifts = (np.array([last[1][1:3] / last[1][0], own[1:3] / own[0]]) - start) @ normal
            step = start + shifts[:, None] * normal
            ends[-1][1], start = step
            ends.append(list(step))
            (u, v), weight = step.T, weights[stops[low]]
            moments.append(weight * np.array([[1, 1], u, v, u * u, u * v, v * v]).sum(axis=1))
        ends.append([start, points[stops[high]]])
        moments.append(own)
        last = angle, own
    return np.array(ends), np.array(moments)


def _joined(ends: Floats, moments: Floats) -> Tracing:
    """Junctions that nearly meet become one."""
    spots, edges = np.unique(ends.reshape(-1, 2) @ (1, 1j), return_inverse=True)
    edges, degrees = edges.reshape(-1, 2), np.bincount(edges.ravel())
    is_short = lengths_of(ends) < np.where((degrees[edges] > 2).all(axis=1), SHORTEST, SHORTEST / 3)
    node_of = np.unique(groups_of(len(spots), *edges[is_short].T), return_inverse=True)[1]
    nodes = np.stack([np.bincount(node_of, part) for part in (spots.real, spots.imag)], axis=1)
    edges = node_of[edges]
    kept = edges[:, 0] != edges[:, 1]
    return Tracing(nodes / np.bincount(node_of)[:, None], edges[kept], moments[kept])
