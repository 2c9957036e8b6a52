"""Wall faces along the outlines of spaces, and the sure ones that stand elsewhere."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.intervals import Span, subtract
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    neighbour_lists,
    relative,
)
from comnsense_ros.server.floor.evidence.surfaces import Surface
from comnsense_ros.server.floor.features.edges import Edge
from comnsense_ros.server.floor.lines.wall_lines import FURNITURE_DEPTH

DOOR_DEPTH = 0.45  # m from a door to the faces that it interrupts
MIN_LENGTH = 0.12  # m
MIN_SEEN = 0.25  # of an edge, for its wall to be taken to run on behind furniture
MAX_HIDDEN = 1.0  # m of a measured wall; a longer hidden stretch is inferred
LONE_LENGTH = 1.2  # m of a wall that bounds no space
PILLAR_SIDE = 0.25  # m
CORNER = 0.12  # m between the ends of two faces
LONE_WALLNESS = 0.9
WALKER = 0.3  # m to each side of a trace


@dataclass(frozen=True, eq=False)
class WallFace:
    """It was seen from the left."""

    ends: Floats
    seen: float
    """The share of it that was seen. With none, the face is inferred."""
    surfaces: tuple[Surface, ...]
    space: int | None = None


def outline_faces(
    edges: list[Edge], surfaces: list[Surface], doors: Floats, panes: Floats
) -> Iterator[WallFace]:
    """Where the floor runs on, the boundary stays open, unless a pane of glass closes it."""
    lines = _ends(edges)
    for edge, door, pane in zip(edges, _spans(lines, doors), _spans(lines, panes), strict=True):
        gaps = [part for span in edge.passages for part in subtract(span, pane)]
        # A reported door knows its jambs better than the floor around it does.
        gaps = [gap for gap in gaps if not any(_nearly(gap, own) for own in door)]
        for span in subtract((0.0, float(lengths_of(edge.ends))), [*door, *map(list, gaps)]):
            yield from _faces(edge, span, pane, surfaces)


def _nearly(gap: Span, door: list[float]) -> bool:
    return gap[0] > door[0] - 0.3 and gap[1] < door[1] + 0.3


def _ends(pieces: Sequence[Edge | WallFace]) -> Floats:
    return np.reshape([piece.ends for piece in pieces], (-1, 2, 2))


def _spans(lines: Floats, chords: Floats) -> Iterator[list[list[float]]]:
    """Give, for each line, the spans of the chords that lie in its wall."""
    for line, near in zip(lines, neighbour_lists(lines, chords, DOOR_DEPTH), strict=True):
        in_line = near[np.abs(directions_of(chords[near]) @ directions_of(line)) > 0.85]
        yield np.sort(relative(line, chords[in_line])[0], axis=1).tolist()


def _faces(
    edge: Edge, span: Span, panes: list[list[float]], surfaces: list[Surface]
) -> Iterator[WallFace]:
    covered = edge.seen.clip(*span)
    own = tuple(surfaces[k] for k in edge.surfaces[covered[:, 1] > covered[:, 0]])
    unseen = list(subtract(span, covered.tolist() + panes))
    runs_on = sum(high - low for low, high in unseen) <= (1 - MIN_SEEN) * (span[1] - span[0])
    hidden = [[low, high] for low, high in unseen if high - low > MAX_HIDDEN or not runs_on]
    for low, high in subtract(span, hidden) if own else ():
        if high - low >= MIN_LENGTH:
            bridged = sum(b - a for a, b in unseen if low <= a and b <= high)
            yield WallFace(edge.placed((low, high)), 1 - bridged / (high - low), own, edge.space)
    for low, high in hidden if own and runs_on else ():
        yield WallFace(edge.placed((low, high)), 0.0, own, edge.space)


def lone_faces(edges: list[Edge], surfaces: list[Surface]) -> Iterator[WallFace]:
    """Find the walls glimpsed outside every space, and those that stand free in one."""
    used = {index for edge in edges for index in edge.surfaces.tolist()}
    unused = [surface for index, surface in enumerate(surfaces) if index not in used]
    long = [s for s in unused if s.length >= LONE_LENGTH] + _pillar_sides(unused)
    ends, outlines = ends_of(long), _ends(edges)
    lone, edge = near_pairs(ends.mean(axis=1), outlines, FURNITURE_DEPTH[1])
    same_way = np.sum(directions_of(ends[lone]) * directions_of(outlines[edge]), axis=1) > 0.9
    along_a_wall = set(lone[same_way].tolist())
    for index, surface in enumerate(long):
        needed = 1.0 if index in along_a_wall else LONE_WALLNESS
        if surface.wallness >= needed:
            yield WallFace(surface.ends, 1.0, (surface,))


def _pillar_sides(surfaces: list[Surface]) -> list[Surface]:
    """Short tall faces turn outer corners, where too few were seen to close a pillar."""
    short = [s for s in surfaces if s.wallness == 1 and PILLAR_SIDE <= s.length < LONE_LENGTH]
    ends = ends_of(short)
    first, second = near_pairs(ends[:, 1], ends, CORNER)
    directions = directions_of(ends)
    outward = np.sum(left_of(directions[first]) * directions[second], axis=1) < -0.95
    meet = np.linalg.norm(ends[first, 1] - ends[second, 0], axis=1) < CORNER
    return [short[k] for k in np.union1d(first[outward & meet], second[outward & meet])]


def without_crossings(faces: list[WallFace], steps: Floats) -> Iterator[WallFace]:
    """No wall stands where somebody passed. A trace is simplified, so it may graze a jamb."""
    for face, legs in zip(faces, neighbour_lists(_ends(faces), steps, 1e-6), strict=True):
        if not len(legs):
            yield face
            continue
        along, off = relative(face.ends, steps[legs])
        share = off[:, 0] / (off[:, 0] - off[:, 1] + 1e-12)
        crossings = along[:, 0] + share * (along[:, 1] - along[:, 0])
        length = float(lengths_of(face.ends))
        reach = np.minimum(WALKER, np.minimum(crossings, length - crossings) + 0.01)
        for span in subtract(
            (0.0, length), np.stack([crossings - reach, crossings + reach], 1).tolist()
        ):
            if span[1] - span[0] >= MIN_LENGTH:
                yield replace(face, ends=face.ends[0] + np.outer(span, directions_of(face.ends)))
