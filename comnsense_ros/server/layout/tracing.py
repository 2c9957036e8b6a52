"""The borders between regions, as few straight lines."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints, Points
from comnsense_ros.core.geometry.noding import groups_of
from comnsense_ros.core.geometry.raster import dilated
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


@compiled("f8[:,:]")
def fit(moments: Floats) -> tuple[Floats, Floats]:
    """The cost and the angle of the best line through each row of moments."""
    costs, angles = np.empty(len(moments)), np.empty(len(moments))
    for k, own in enumerate(moments):
        costs[k], angles[k] = _cost(own), _angle(own)
    return costs, angles


@subroutine
def _scatter(moments: Floats) -> tuple[float, float, float]:
    total, x, y = max(moments[0], 1e-12), moments[1], moments[2]
    return moments[3] - x * x / total, moments[4] - x * y / total, moments[5] - y * y / total


@subroutine
def _cost(moments: Floats) -> float:
    xx, xy, yy = _scatter(moments)
    oblique = (xx + yy) / 2 - math.sqrt((xx - yy) ** 2 / 4 + xy * xy) + OBLIQUE * CORNER
    return min(min(xx, yy) + CORNER, oblique)


@subroutine
def _angle(moments: Floats) -> float:
    xx, xy, yy = _scatter(moments)
    if _cost(moments) < min(xx, yy) + CORNER:
        return math.atan2(2 * xy, xx - yy) / 2
    return math.pi / 2 if yy > xx else 0.0


def trace(regions: Ints, scene: Scene) -> Tracing:
    patch, grid = scene.patch, scene.grid
    corners, firsts = _borders(np.pad(regions, 1))
    points = grid.corner + corners * grid.cell
    nearby = dilated(dilated(patch.struck + _TALL * patch.tall))
    weights = _UNSEEN + nearby[grid.cells((points[:-1] + points[1:]) / 2)].clip(max=1 + _TALL)
    return _joined(*_polylines(points @ (1, 1j), weights * grid.cell, firsts))


@compiled("i4[:,:]")
def _borders(padded: Ints) -> tuple[Ints, Ints]:
    """The cells' corners along the lines between differing cells, and where each line begins.

    A line runs from junction to junction, or else is a ring that starts at a corner.
    """
    exits = np.zeros((padded.shape[0] - 1, padded.shape[1] - 1), np.uint8)
    for y in range(exits.shape[0]):
        for x in range(exits.shape[1]):
            a, b, c, d = padded[y, x], padded[y, x + 1], padded[y + 1, x + 1], padded[y + 1, x]
            exits[y, x] = (b != c) + 2 * (c != d) + 4 * (d != a) + 8 * (a != b)
    left, found, firsts = exits.copy(), [(0, 0)][:0], [0]
    for from_junctions in True, False:
        for row in range(exits.shape[0]):
            for column in range(exits.shape[1]):
                while left[row, column] and _is_junction(exits[row, column]) == from_junctions:
                    x, y = column, row
                    found.append((x, y))
                    while True:
                        way = 0
                        while not left[y, x] >> way & 1:
                            way += 1
                        left[y, x] ^= 1 << way
                        x, y = x + (1, 0, -1, 0)[way], y + (0, 1, 0, -1)[way]
                        left[y, x] ^= 1 << (way ^ 2)
                        found.append((x, y))
                        if _is_junction(exits[y, x]) or not left[y, x]:
                            break
                    firsts.append(len(found))
    corners = np.empty((len(found), 2), np.intp)
    for k, (x, y) in enumerate(found):
        corners[k, 0], corners[k, 1] = x, y
    return corners, np.array(firsts)


@subroutine
def _is_junction(exits: int) -> bool:
    return (exits & 1) + (exits >> 1 & 1) + (exits >> 2 & 1) + (exits >> 3) > 2


@compiled("c16[:] f8[:] i8[:]")
def _polylines(points: Points, weights: Floats, firsts: Ints) -> tuple[Points, Floats]:
    """The (n, 2) ends of the segments that stand for each border, and their moments."""
    ends, moments, count = np.empty((2 * len(points), 2), np.complex128), [np.zeros(6)][:0], 0
    for border in range(len(firsts) - 1):
        own, size = points[firsts[border] :], firsts[border + 1] - firsts[border] - 1
        shares, sums = np.empty(size), np.zeros((size + 1, 6))
        for k in range(size):
            # Borders bend towards a junction, where their walls are thick.
            shares[k] = weights[firsts[border] + k] * (0.2 if min(k, size - 1 - k) < 2 else 1)
            _accumulate(sums[k + 1], sums[k], (own[k] + own[k + 1]) / 2, shares[k])
        stops = _stops(sums)
        for k in range(len(stops) - 1):
            start, line = own[stops[k]], sums[stops[k + 1]] - sums[stops[k]]
            # A step joins two parallel lines.
            if k and abs(math.sin(_angle(line) - _angle(moments[-1]))) < 0.1:
                normal = complex(-math.sin(_angle(line)), math.cos(_angle(line)))
                step, before = np.zeros(6), moments[-1]
                for end, one in enumerate((before, line)):
                    shift = (complex(one[1], one[2]) / one[0] - start) * normal.conjugate()
                    ends[count, end] = start + shift.real * normal
                    _accumulate(step, step, ends[count, end], shares[stops[k]])
                ends[count - 1, 1], start = ends[count, 0], ends[count, 1]
                moments.append(step)
                count += 1
            ends[count, 0], ends[count, 1] = start, own[stops[k + 1]]
            moments.append(line)
            count += 1
    table = np.empty((count, 6))
    for k, line in enumerate(moments):
        for term in range(6):
            table[k, term] = line[term]
    return ends[:count], table


@subroutine
def _accumulate(moments: Floats, before: Floats, point: complex, weight: float) -> None:
    x, y = point.real, point.imag
    for term, value in enumerate((1.0, x, y, x * x, x * y, y * y)):
        moments[term] = before[term] + value * weight


@subroutine
def _stops(sums: Floats) -> list[int]:
    """Where the segments of least cost begin and end, by dynamic programming."""
    size = len(sums) - 1
    stops = list(range(0, size, size // _LONGEST + 1))
    stops.append(size)
    best, before, line = np.zeros(len(stops)), np.zeros(len(stops), np.intp), np.empty(6)
    for end in range(1, len(stops)):
        best[end] = np.inf
        for start in range(end):
            for term in range(6):
                line[term] = sums[stops[end], term] - sums[stops[start], term]
            total = best[start] + _cost(line)
            if total < best[end]:
                best[end], before[end] = total, start
    chosen = [len(stops) - 1]
    while chosen[-1]:
        chosen.append(before[chosen[-1]])
    return [stops[k] for k in chosen[::-1]]


def _joined(ends: Points, moments: Floats) -> Tracing:
    """Junctions that nearly meet become one."""
    spots, edges = np.unique(ends.ravel(), return_inverse=True)
    edges, degrees = edges.reshape(-1, 2), np.bincount(edges.ravel())
    shortest = np.where((degrees[edges] > 2).all(axis=1), SHORTEST, SHORTEST / 3)
    is_short = np.abs(ends[:, 1] - ends[:, 0]) < shortest
    node_of = np.unique(groups_of(len(spots), *edges[is_short].T), return_inverse=True)[1]
    nodes = np.stack([np.bincount(node_of, part) for part in (spots.real, spots.imag)], axis=1)
    edges = node_of[edges]
    kept = edges[:, 0] != edges[:, 1]
    return Tracing(nodes / np.bincount(node_of)[:, None], edges[kept], moments[kept])
