"""Reference lines: the long sides of the hallways."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.polygon import orient

from comnsense_ros.core.geometry import Floats, Ints, Segment, as_point
from comnsense_ros.core.model.grammar import ReferenceLine
from comnsense_ros.core.model.plan import Level
from comnsense_ros.grammar.hallway_sides import USUAL_DEPTH
from comnsense_ros.grammar.lines import line_coordinates, plan_coordinates

SHORTEST_LINE = 2.8  # m; the end of a hallway is shorter
SHORTEST_SEED = 0.6  # m
PARALLEL = math.cos(math.radians(8))
NICHE = 0.8  # m that a hallway's side may step in or out and stay one line
FLUSH = 0.15  # m within which edges are fitted together
WIDEST_BREAK = 3.5  # m, as where another hallway branches off
STRAIGHT = 0.03  # m


def _edges(level: Level) -> Floats:
    """(n, 2, 2), each with its hallway on the right."""
    edges: list[Floats] = [np.empty((0, 2, 2))]
    for hallway in level.hallways:
        outline = orient(hallway.outline, sign=-1)
        for ring in (outline.exterior, *outline.interiors):
            corners = shapely.get_coordinates(ring.simplify(STRAIGHT))
            edges.append(np.stack([corners[:-1], corners[1:]], axis=1))
    return np.concatenate(edges)


def _alongside(local: Floats) -> Ints:
    """Which edges, in a line's coordinates, run along that line."""
    steps = local[:, 1] - local[:, 0]
    parallel = steps[:, 0] > PARALLEL * np.hypot(*steps.T)
    return np.flatnonzero(parallel & (np.abs(local[..., 1]).max(axis=1) <= NICHE))


def _side(edges: Floats, line: Segment) -> tuple[Segment, Ints]:
    """The side that `line` is part of, fitted to the edges flush with it, and all its edges."""
    local = line_coordinates(edges, line)
    members = _alongside(local)
    if not len(members):
        return line, members
    members = members[np.argsort(local[members, 0, 0])]
    starts, ends = local[members, :, 0].T
    stretch = np.cumsum([0, *(starts[1:] - np.maximum.accumulate(ends)[:-1] > WIDEST_BREAK)])
    shared = np.minimum(ends, line.length) - np.maximum(starts, 0)
    members = members[stretch == stretch[shared.argmax()]]

    own = local[members]
    flush = own[np.abs(own[..., 1]).max(axis=1) <= FLUSH]
    slope, offset = 0.0, 0.0
    if len(flush) > 1:
        weights = np.repeat(np.sqrt(flush[:, 1, 0] - flush[:, 0, 0]), 2)
        slope, offset = np.polyfit(flush[..., 0].ravel(), flush[..., 1].ravel(), deg=1, w=weights)
    along = np.array([own[..., 0].min(), own[..., 0].max()])
    start, end = plan_coordinates(np.column_stack([along, offset + slope * along]), line)
    return Segment(as_point(start), as_point(end)), members


def find_reference_lines(level: Level, given: Sequence[ReferenceLine] = ()) -> list[ReferenceLine]:
    """A building file's lines for this level, then the sides that they leave out."""
    lines = [line for line in given if line.level == level.index]
    edges = _edges(level)
    open_edges = np.ones(len(edges), dtype=bool)
    for line in lines:
        local = line_coordinates(edges, line)
        near = _alongside(local)
        covered = (local[near, 0, 0] > -NICHE) & (local[near, 1, 0] < line.length + NICHE)
        open_edges[near[covered]] = False

    lengths = np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1)
    for seed in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths >= SHORTEST_SEED)]:
        if open_edges[seed]:
            candidates = np.flatnonzero(open_edges)
            side = Segment(as_point(edges[seed, 0]), as_point(edges[seed, 1]))
            for _ in range(2):  # The first fit mends the direction of a short seed.
                side, members = _side(edges[candidates], side)
            open_edges[candidates[members]] = False
            if lengths[candidates[members]].sum() >= SHORTEST_LINE:
                lines.append(ReferenceLine(side.start, side.end, USUAL_DEPTH, level.index))
    return lines
