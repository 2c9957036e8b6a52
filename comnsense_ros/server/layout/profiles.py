"""What the evidence and the prior say along each straight line of the graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.floor_graph import FloorGraph
from comnsense_ros.core.model.report import Opening, OpeningKind
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.layout.prior import Label
from comnsense_ros.server.layout.scene import Scene
from comnsense_ros.server.layout.sides import DEEPEST, Sides

STEP = 0.05  # m between two samples, at most
STRIDE = 0.5  # m


@dataclass(frozen=True, eq=False)
class Profile:
    halves: list[int]
    """The half-edges of the line."""
    stops: Floats
    """Where they begin and end along it."""
    at: Floats
    """Where the samples lie. The next eight arrays have a value for each."""
    half: Ints
    wall: Floats
    doorway: Floats
    """The prior's probabilities."""
    is_covered: Bools
    """A face lies there, on either side."""
    is_struck: Bools
    is_clear: Bools
    """Rays passed through the wall's whole depth."""
    leads_on: Bools
    """Floor was seen a stride away on both sides, as it is not in a niche."""
    is_walked: Bools
    faces: Ints
    spans: Floats
    """The faces on the line, and the (n, 2) stretch of each."""
    doorways: list[tuple[Opening, ScanKey]]
    doorway_spans: Floats
    """Likewise the doorways that devices reported."""


def profiles_of(graph: FloorGraph, sides: Sides, scene: Scene) -> Iterator[Profile]:
    ends, lengths = graph.half_ends, lengths_of(graph.half_ends)
    lines = np.reshape([(ends[run[0], 0], ends[run[-1], 1]) for run in graph.runs], (-1, 2, 2))
    doorways = [one for one in scene.openings if one[0].kind != OpeningKind.WINDOW]
    line, reported, spans, _ = abreast(lines, ends_of(one for one, _ in doorways), DEEPEST)
    crossed, places = _crossings(lines, scene.steps)
    first_reported, first_crossing = (
        np.searchsorted(one, np.arange(len(lines) + 1)) for one in (line, crossed)
    )
    first_face = np.searchsorted(sides.halves, np.arange(len(ends) + 1))
    clear = scene.patch.seen_through.astype(np.float32)
    for k, halves in enumerate(graph.runs):
        stops = np.r_[0, lengths[halves].cumsum()]
        count = int(stops[-1] / STEP) + 1
        at = (np.arange(count) + 0.5) * stops[-1] / count
        half, direction = np.array(halves)[np.searchsorted(stops, at) - 1], directions_of(lines[k])
        left, right = sides.offsets[half], -sides.offsets[half ^ 1]
        across = np.stack([left, (left + right) / 2, right])[..., None] * left_of(direction)
        spots = lines[k, 0] + at[:, None] * direction + across
        strides = np.array([STRIDE, -STRIDE])[:, None, None] * left_of(direction)
        faces, covers = _faces_on(halves, stops, sides, first_face)
        own = slice(first_reported[k], first_reported[k + 1])
        walked = places[first_crossing[k] : first_crossing[k + 1], None]
        yield Profile(
            halves,
            stops,
            at,
            half,
            wall=scene.sample(scene.prior[Label.WALL], spots[1]),
            doorway=scene.sample(scene.prior[Label.DOORWAY], spots[1]),
            is_covered=((covers[:, :1] <= at) & (at <= covers[:, 1:])).any(axis=0),
            is_struck=scene.sample(scene.patch.struck, spots).max(axis=0) > 0.5,
            is_clear=scene.sample(clear, spots).min(axis=0) > 0.5,
            leads_on=np.logical_and(*scene.patch.free[scene.grid.cells(spots[::2] + strides)]),
            is_walked=(np.abs(at - walked) <= STEP).any(axis=0),
            faces=faces,
            spans=covers,
            doorways=[doorways[one] for one in reported[own].tolist()],
            doorway_spans=spans[own],
        )


def _crossings(lines: Floats, steps: Floats) -> tuple[Ints, Floats]:
    """The lines that somebody walked across, and how far along them."""
    line, step = near_pairs(lines, steps, 0.0)
    along, off = relative(lines[line], steps[step])
    share = np.abs(off[:, 0]) / np.maximum(np.abs(off).sum(axis=1), 1e-9)
    return line, along[:, 0] + share * (along[:, 1] - along[:, 0])


def _faces_on(halves: list[int], stops: Floats, sides: Sides, first: Ints) -> tuple[Ints, Floats]:
    faces, spans = [], []
    for half, (low, high) in zip(halves, pairwise(stops), strict=True):
        left, right = (slice(first[one], first[one + 1]) for one in (half, half ^ 1))
        faces += [sides.faces[left], sides.faces[right]]
        spans += [low + sides.spans[left], high - sides.spans[right, ::-1]]
    return np.concatenate(faces), np.concatenate(spans)
