"""Geometry of many segments at once, each array (n, 2, 2)."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints, Segment
from comnsense_ros.core.geometry.proximity import near_pairs as near_pairs

PARALLEL = 0.96
"""The cosine of 16 degrees: lines that differ by less may be one wall."""


def ends_of(segments: Iterable[Segment]) -> Floats:
    numbers = [number for one in segments for number in (*one.start, *one.end)]
    return np.array(numbers, np.float64).reshape(-1, 2, 2)


def lines_of(ends: Floats) -> NDArray[Any]:
    return np.atleast_1d(np.asarray(shapely.linestrings(ends), dtype=object))


def edges_along(lines: NDArray[Any]) -> tuple[Floats, Ints]:
    """The segments of line strings or rings, and the index of each one's line."""
    corners, line = shapely.get_coordinates(lines, return_index=True)
    is_edge = line[:-1] == line[1:]
    return np.stack([corners[:-1], corners[1:]], axis=1)[is_edge], line[1:][is_edge]


def lengths_of(ends: Floats) -> Floats:
    x, y = ends[..., 1, 0] - ends[..., 0, 0], ends[..., 1, 1] - ends[..., 0, 1]
    return np.sqrt(x * x + y * y)


def directions_of(ends: Floats) -> Floats:
    return (ends[..., 1, :] - ends[..., 0, :]) / np.maximum(lengths_of(ends), 1e-12)[..., None]


def extended(ends: Floats, by: Floats | float) -> Floats:
    reach = directions_of(ends) * np.reshape(by, (-1, 1))
    longer: Floats = ends + np.stack([-reach, reach], axis=1)
    return longer


def relative(base: Floats, points: Floats) -> tuple[Floats, Floats]:
    """How far (..., k, 2) points lie along, and to the left of, their (..., 2, 2) base."""
    direction, offsets = directions_of(base), points - base[..., :1, :]
    u, v, x, y = direction[..., :1], direction[..., 1:], offsets[..., 0], offsets[..., 1]
    return x * u + y * v, y * u - x * v


def abreast(
    first: Floats, second: Floats, reach: float, same_way: bool = False
) -> tuple[Ints, Ints, Floats, Floats]:
    """The pairs that run side by side within `reach`, in the order of `first`.

    With the indices come the (n, 2) stretch of the first that the second covers, and how far to
    its left the second lies there.
    """
    i, j = near_pairs(first, second, reach)
    along, off = relative(first[i], second[j])
    run = along[:, 1] - along[:, 0]
    spans = np.sort(along, axis=1).clip(0, lengths_of(first[i])[:, None])
    kept = (run if same_way else np.abs(run)) > PARALLEL * lengths_of(second[j])
    kept &= spans[:, 1] > spans[:, 0]
    share = (spans[kept].mean(axis=1) - along[kept, 0]) / run[kept]
    return i[kept], j[kept], spans[kept], off[kept, 0] + share * (off[kept, 1] - off[kept, 0])


def ring_edges(ring: Floats) -> Floats:
    """The (..., n, 2, 2) edges of unclosed (..., n, 2) rings."""
    return np.stack([ring, np.concatenate([ring[..., 1:, :], ring[..., :1, :]], -2)], axis=-2)


def main_direction(ends: Floats, weights: Floats) -> float:
    """The angle, within a quarter turn, that most of the weight is parallel or square to."""
    directions = directions_of(ends)
    turns = (directions[:, 0] + 1j * directions[:, 1]) ** 4
    trials = np.exp(1j * np.linspace(0, 2 * np.pi, 45, endpoint=False))
    closeness = np.exp(30 * (np.real(trials[:, None] * turns.conj()) - 1)) * weights
    return float(np.angle(closeness[np.argmax(closeness.sum(axis=1))] @ turns) / 4)


def ranks(counts: Ints) -> tuple[Ints, Ints]:
    """For items repeated `counts` times, this gives each copy's item and its rank among them."""
    items = np.repeat(np.arange(len(counts)), counts)
    return items, np.arange(len(items)) - (np.cumsum(counts) - counts)[items]


@compiled("f8[:,:,:] f8")
def points_along(ends: Floats, step: float) -> tuple[Floats, Ints]:
    """Points at most `step` apart on each segment, ends included, and the segment of each."""
    counts = [
        math.ceil(math.hypot(one[1, 0] - one[0, 0], one[1, 1] - one[0, 1]) / step) + 2
        for one in ends
    ]
    points, segments, at = np.empty((sum(counts), 2)), np.empty(sum(counts), np.intp), 0
    for k, count in enumerate(counts):
        for rank in range(count):
            share = rank / (count - 1)
            points[at, 0] = ends[k, 0, 0] * (1 - share) + ends[k, 1, 0] * share
            points[at, 1] = ends[k, 0, 1] * (1 - share) + ends[k, 1, 1] * share
            segments[at] = k
            at += 1
    return points, segments
