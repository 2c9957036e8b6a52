"""Reference lines from a few scans, before any plan: long walls beside which the device walked."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.geometry import Floats, Segment, as_point
from comnsense_ros.core.geometry.segments import lengths_of, relative
from comnsense_ros.core.model.grammar import ReferenceLine
from comnsense_ros.grammar.lines import plan_coordinates

STEP = 0.4  # m between a path's points, at most
HALLWAY = 2.5  # m before a line that count as its hallway
USUAL_DEPTH = 4.8  # m, until a back wall has been seen
SHORTEST_WALK = 4.0  # m along a line
OVERRUN = 3.0  # m by which a line is taken to go on past the walk
SAME_WALL = 0.35  # m between two faces, or between a face and its line
SEEDS = 16


def hallway_sides(walls: Floats, path: Floats) -> list[ReferenceLine]:
    """`walls` are (n, 2, 2) faces, each seen from its left, and `path` holds points."""
    lengths = lengths_of(walls)
    seeds = walls[np.argsort(-lengths, kind="stable")[:SEEDS], ::-1]
    x, y = (own.reshape(len(seeds), len(walls), 2) for own in relative(seeds, walls.reshape(-1, 2)))
    along, behind = relative(seeds, path)
    facing = x[..., 0] - x[..., 1] > 0.95 * lengths
    flush = facing & (np.abs(y).max(axis=2) < SAME_WALL)
    lines: list[ReferenceLine] = []
    is_open = np.ones(len(path), bool)
    taken = np.zeros(len(walls), bool)
    # The wall that reaches farthest comes first, and explains the path in the rooms behind it.
    last = x[..., 0].max(axis=1, where=flush, initial=-np.inf)
    spans = last - x[..., 1].min(axis=1, where=flush, initial=np.inf)
    for i in np.argsort(-spans, kind="stable"):
        beside = np.sort(along[i, is_open & (behind[i] < 0) & (behind[i] > -HALLWAY)])
        walk = max(np.split(beside, np.flatnonzero(np.diff(beside) > 1.5 * STEP) + 1), key=len)
        if (taken & flush[i]).any() or not len(walk) or walk[-1] - walk[0] < SHORTEST_WALK:
            continue
        low, high = walk[0] - OVERRUN, walk[-1] + OVERRUN
        middle_x, middle_y = x[i].mean(axis=1), y[i].mean(axis=1)
        within = (middle_x > low) & (middle_x < high)
        if lengths[flush[i] & within].sum() < SHORTEST_WALK / 2:
            continue
        in_row = within & (middle_y > 1) & (middle_y < 2 * USUAL_DEPTH) & (lengths > 1)
        backs = middle_y[in_row & facing[i]]
        depth = float(np.median(backs)) if len(backs) else USUAL_DEPTH
        across = in_row & (middle_y < depth) & (np.abs(np.diff(x[i])[:, 0]) < 0.2 * lengths)
        sides = np.sort(middle_x[across]) - low
        groups = np.split(sides, np.flatnonzero(np.diff(sides) > SAME_WALL) + 1)
        partitions = tuple(float(group.mean()) for group in groups if len(group))
        start, end = plan_coordinates([(low, 0), (high, 0)], Segment(*map(as_point, seeds[i])))
        lines.append(ReferenceLine(as_point(start), as_point(end), depth, 0, partitions))
        taken |= flush[i]
        is_open &= ~((along[i] > low) & (along[i] < high) & (behind[i] > 0) & (behind[i] < depth))
    return lines


def widths_along(line: ReferenceLine) -> list[float]:
    return list(np.diff(line.partitions).tolist())
