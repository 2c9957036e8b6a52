"""Geometry of many segments at once, each array (n, 2, 2)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Floats, Ints, Segment

PARALLEL = 0.96
"""The cosine of 16 degrees: lines that differ by less may be one wall."""


def ends_of(segments: Iterable[Segment]) -> Floats:
    return np.array([(s.start, s.end) for s in segments], dtype=np.float64).reshape(-1, 2, 2)


def lines_of(ends: Floats) -> NDArray[Any]:
    return np.atleast_1d(np.asarray(shapely.linestrings(ends), dtype=object))


def lengths_of(ends: Floats) -> Floats:
    return np.hypot(ends[..., 1, 0] - ends[..., 0, 0], ends[..., 1, 1] - ends[..., 0, 1])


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


def near_pairs(first: Floats, second: Floats, distance: float) -> tuple[Ints, Ints]:
    """Indices into both, of those within `distance` of each other. `first` may be (n, 2) points."""
    if not len(first) or not len(second):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    tree = shapely.STRtree(lines_of(second))
    shapes = shapely.points(first) if first.ndim == 2 else lines_of(first)
    i, j = tree.query(shapes, predicate="dwithin", distance=distance)
    order = np.lexsort((j, i))
    return i[order], j[order]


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
    """It returns the (..., n, 2, 2) edges of unclosed (..., n, 2) rings."""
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


def points_along(ends: Floats, step: float) -> tuple[Floats, Ints]:
    """Points at most `step` apart on each segment, ends included, and the segment of each."""
    counts = np.ceil(lengths_of(ends) / step).astype(np.intp) + 2
    segment, rank = ranks(counts)
    share = (rank / (counts[segment] - 1))[:, None]
    return ends[segment, 0] * (1 - share) + ends[segment, 1] * share, segment
