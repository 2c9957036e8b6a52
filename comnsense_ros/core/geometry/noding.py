"""Splitting segments wherever they meet, so that they form a planar graph."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, near_pairs, relative

SNAP = 1e-3  # m; nearer points are one


def groups_of(count: int, first: Ints, second: Ints) -> Ints:
    """For each of `count` items, the lowest one that the pairs link it to."""
    group = np.arange(count)
    while (group[first] != group[second]).any():
        low = np.minimum(group[first], group[second])
        np.minimum.at(group, np.r_[group[first], group[second]], np.r_[low, low])
        while (group[group] != group).any():
            group = group[group]
    return group


def split_at_crossings(ends: Floats) -> tuple[Floats, Ints]:
    """The (n, 2, 2) pieces in order, and the segment of each. Of two alike, the first stays."""
    count, lengths = len(ends), lengths_of(ends)
    own, other = near_pairs(ends, ends, SNAP)
    along, off = relative(ends[own], ends[other])
    touches = np.abs(off) < SNAP
    crosses = (off[:, 0] * off[:, 1] < 0) & ~touches.any(axis=1)
    share = off[crosses, 0] / (off[crosses, 0] - off[crosses, 1])
    crossings = along[crosses, 0] + share * (along[crosses, 1] - along[crosses, 0])
    owners = np.r_[own[np.nonzero(touches)[0]], own[crosses]]
    places = np.r_[along[touches], crossings]
    inner = (places > SNAP) & (places < lengths[owners] - SNAP)
    crossed = ends[own[crosses], 0] + crossings[:, None] * directions_of(ends[own[crosses]])
    points = np.concatenate([ends.reshape(-1, 2), np.r_[ends[other][touches], crossed][inner]])
    owners = np.r_[np.arange(count).repeat(2), owners[inner]]
    places = np.r_[np.outer(lengths, (0, 1)).ravel(), places[inner]]

    nodes = groups_of(len(points), *near_pairs(points, points, 2 * SNAP))
    order = np.lexsort((places, owners))
    nodes, owners = nodes[order], owners[order]
    is_piece = (owners[:-1] == owners[1:]) & (nodes[:-1] != nodes[1:])
    pieces, owners = np.stack([nodes[:-1], nodes[1:]], axis=1)[is_piece], owners[:-1][is_piece]
    kept = np.sort(np.unique(np.sort(pieces, axis=1) @ (len(points), 1), return_index=True)[1])
    return points[pieces[kept]], owners[kept]
