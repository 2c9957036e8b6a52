"""What the evidence and the prior say along each straight line of the graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import (
    abreast,
    directions_of,
    lengths_of,
    near_pairs,
    ranks,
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
    stops: list[float]
    """Where they begin and end along it."""
    faces: Ints
    spans: Floats
    """The faces on the line, and the (n, 2) stretch of each."""
    doorways: list[tuple[Opening, ScanKey]]
    doorway_spans: Floats
    """Likewise the doorways that devices reported."""
    at: Floats
    """Where the samples lie. The next arrays have a value for each."""
    half: Ints
    pair: Ints
    """A number that is the same wherever the line runs between the same two spaces."""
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


def profiles_of(graph: FloorGraph, sides: Sides, scene: Scene) -> Iterator[Profile]:
    """The profile of each straight line. All are sampled at once, as if they lay end to end."""
    ends, grid, patch = graph.half_ends, scene.grid, scene.patch
    lines = np.reshape([(ends[run[0], 0], ends[run[-1], 1]) for run in graph.runs], (-1, 2, 2))
    halves = np.array([half for run in graph.runs for half in run], np.intp)
    stops = np.append(0, lengths_of(ends)[halves].cumsum())
    first_half = np.cumsum([0, *map(len, graph.runs)])
    starts, lengths = stops[first_half[:-1]], np.diff(stops[first_half])
    counts = (lengths / STEP).astype(np.intp) + 1
    line, rank = ranks(counts)
    at = (rank + 0.5) * (lengths / counts)[line]
    places = starts[line] + at
    half = halves[np.searchsorted(stops, places) - 1]

    def within(lows: Floats, highs: Floats) -> Bools:
        entered = np.bincount(np.searchsorted(places, lows), minlength=len(at) + 1)
        left = np.bincount(np.searchsorted(places, highs, "right"), minlength=len(at) + 1)
        return np.cumsum(entered - left)[:-1] > 0

    directions = directions_of(lines)[line]
    left, right = sides.offsets[half], -sides.offsets[half ^ 1]
    across = np.stack([left, (left + right) / 2, right])[..., None] * left_of(directions)
    spots = lines[line, 0] + at[:, None] * directions + across
    strides = np.array([STRIDE, -STRIDE])[:, None, None] * left_of(directions)
    faces, covers, first_face = _faces_on(halves, stops, sides)
    crossed, walked = _crossings(lines, scene.steps)
    walked = np.add.outer((-STEP, STEP), walked).clip(0, lengths[crossed]) + starts[crossed]
    pairs: dict[object, int] = {}
    spaces = graph.half_spaces
    pair_of = [pairs.setdefault((spaces[k], spaces[k ^ 1]), k) for k in range(len(spaces))]
    columns = (
        at,
        half,
        np.array(pair_of, np.intp)[half],
        grid.sample(scene.prior[Label.WALL], spots[1]),
        grid.sample(scene.prior[Label.DOORWAY], spots[1]),
        within(*covers.T),
        grid.sample(patch.struck, spots).max(axis=0) > 0.5,
        grid.sample(patch.seen_through, spots).min(axis=0) > 0.5,
        np.logical_and(*patch.free[grid.cells(spots[::2] + strides)]),
        within(*walked),
    )
    doors = np.flatnonzero([one.kind != OpeningKind.WINDOW for one, _ in scene.openings])
    reported_on, reported, spans, _ = abreast(lines, scene.opening_ends[doors], DEEPEST)
    doorways = [scene.openings[k] for k in doors[reported].tolist()]
    firsts = (
        first_half,
        np.append(0, counts.cumsum()),
        first_face[first_half],
        np.searchsorted(reported_on, np.arange(len(lines) + 1)),
    )
    slices = ([*starmap(slice, pairwise(one.tolist()))] for one in firsts)
    for run, start, own, samples, on, named in zip(graph.runs, starts, *slices, strict=True):
        yield Profile(
            run,
            (stops[own.start : own.stop + 1] - start).tolist(),
            faces[on],
            covers[on] - start,
            doorways[named],
            spans[named],
            *[column[samples] for column in columns],
        )


def _crossings(lines: Floats, steps: Floats) -> tuple[Ints, Floats]:
    """The lines that somebody walked across, and how far along them."""
    line, step = near_pairs(lines, steps, 0.0)
    along, off = relative(lines[line], steps[step])
    share = np.abs(off[:, 0]) / np.maximum(np.abs(off).sum(axis=1), 1e-9)
    return line, along[:, 0] + share * (along[:, 1] - along[:, 0])


def _faces_on(halves: Ints, stops: Floats, sides: Sides) -> tuple[Ints, Floats, Ints]:
    """The faces on either side of `halves`, their stretches, and each half's first of them."""
    place = np.empty(len(sides.offsets), np.intp)
    place[halves], place[halves ^ 1] = 2 * np.arange(len(halves)), 2 * np.arange(len(halves)) + 1
    order = np.argsort(place[sides.halves], kind="stable")
    (own, is_right), spans = np.divmod(place[sides.halves[order]], 2), sides.spans[order]
    covers = np.where(
        is_right[:, None], stops[own + 1, None] - spans[:, ::-1], stops[own, None] + spans
    )
    return sides.faces[order], covers, np.searchsorted(own, np.arange(len(halves) + 1))
