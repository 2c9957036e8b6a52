"""Fused faces, each with how surely it is a wall and not furniture."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, Segment, as_point, left_of
from comnsense_ros.core.geometry.segments import (
    directions_of,
    ends_of,
    lengths_of,
    near_pairs,
    relative,
)
from comnsense_ros.core.model.report import WALL_HEIGHT, Verdict
from comnsense_ros.server.floor.evidence import Evidence
from comnsense_ros.server.floor.fusion import face_weights, fuse_faces
from comnsense_ros.server.floor.sight import MIN_TRUST, Sight

STEP = 0.05  # m
MIN_LENGTH = 0.15  # m
FURNITURE_DEPTH = (0.15, 0.9)  # m from the front of a shelf or cupboard to its wall
HANGING = 1.8  # m: a short face seen only above this may be a lamp or a sign
LIKELY_WALL = 0.4
SURE_WALL = 0.7


@dataclass(frozen=True)
class Surface(Segment):
    """Seen from the left."""

    wallness: float
    """From 0, surely furniture, to 1, surely a wall."""
    high: float
    """0 if only a 2D laser saw it."""
    weight: float
    quality: float
    verdict: Verdict
    scans: tuple[int, ...]


def find_surfaces(evidence: Evidence, sight: Sight) -> list[Surface]:
    weights = face_weights(evidence)
    trust = np.array([scan.weight for scan in evidence.scans])[evidence.face_scans]
    highs = np.array([face.high for face in evidence.faces])
    overlooked = np.array([face.overlooked for face in evidence.faces], bool)
    tall = (highs >= WALL_HEIGHT) & ~overlooked
    furniture = overlooked & (highs < WALL_HEIGHT + 0.15)
    votes = np.stack([trust, weights * tall, weights * furniture, weights], axis=1)
    surfaces = []
    for line, members in fuse_faces(evidence, weights):
        if furniture[members].all():
            continue
        for ends, own in _standing_runs(line, evidence.face_ends[members], votes[members], sight):
            surfaces.append(_surface(ends, members[own], evidence, weights))
    return _without_fronts(surfaces)


def _standing_runs(
    line: Floats, faces: Floats, votes: Floats, sight: Sight
) -> Iterator[tuple[Floats, Ints]]:
    """The stretches that are neither furniture nor seen through, with the faces on each."""
    length = float(lengths_of(line))
    count = max(1, round(length / STEP))
    direction = (line[1] - line[0]) / length
    along = (np.arange(count) + 0.5) * (length / count)
    spans = (faces - line[0]) @ direction
    covers = (spans[:, :1] <= along) & (along <= spans[:, 1:])
    seen, tall, furniture, weight = votes.T @ covers
    across = np.array([-0.1, 0.0, 0.1])[:, None, None] * left_of(direction)
    passed = sight.votes[sight.grid.cells(line[0] + along[:, None] * direction + across)]
    standing = (
        (seen >= MIN_TRUST)
        & (passed.min(axis=0) <= 2 * seen + 0.01)
        & (furniture <= np.maximum(2 * tall, 0.2 * weight))
    )
    changes = [0, *(np.flatnonzero(np.diff(standing)) + 1).tolist(), count]
    for first, end in pairwise(changes):
        if standing[first] and (end - first) * length / count >= MIN_LENGTH:
            ends = line[0] + np.outer([first, end], direction) * length / count
            overlaps = covers[:, first:end].sum(axis=1)
            yield ends, np.flatnonzero(overlaps >= min(overlaps.max(), 0.25 / STEP))


def _surface(ends: Floats, members: Ints, evidence: Evidence, weights: Floats) -> Surface:
    faces = [evidence.faces[member] for member in members]
    length = float(lengths_of(ends))
    high = max(face.high for face in faces)
    # The face that saw most speaks for the surface, even if the quality check marked it down.
    extents = [face.length / max(face.quality, 0.01) for face in faces]
    best = faces[int(np.argmax(weights[members] * extents))]
    return Surface(
        as_point(ends[0]),
        as_point(ends[1]),
        wallness=_wallness(length, min(face.low for face in faces), high),
        high=high,
        weight=float(weights[members].sum()),
        quality=best.quality,
        verdict=best.verdict,
        scans=tuple(sorted(set(evidence.face_scans[members].tolist()))),
    )


def _wallness(length: float, low: float, high: float) -> float:
    """Height decides. Where the top was never seen, or heights are unknown, length must."""
    if low >= HANGING and length < 1.5:
        return 0.3
    if high >= WALL_HEIGHT:
        return 1.0
    if high == 0:
        return float(np.interp(length, (0.3, 1.0, 3.0), (0.1, 0.4, 0.9)))
    by_length = float(np.interp(length, (1.5, 3.0), (0.5, 0.95)))
    return by_length if high > 1.1 else by_length / 2


def _without_fronts(surfaces: list[Surface]) -> list[Surface]:
    """What has a wall in sight close behind it, facing the same way, stands before that wall."""
    ends = ends_of(surfaces)
    front, back = near_pairs(ends, ends, FURNITURE_DEPTH[1])
    along, off = relative(ends[front], ends[back])
    lengths, directions = lengths_of(ends), directions_of(ends)
    highs = np.array([surface.high for surface in surfaces])
    overlap = np.minimum(along[:, 1], lengths[front]) - np.maximum(along[:, 0], 0)
    hidden = (
        (np.sum(directions[front] * directions[back], axis=1) > 0.97)
        & (-off.mean(axis=1) > FURNITURE_DEPTH[0])
        & (overlap > 0.6 * lengths[front])
        & (highs[front] < WALL_HEIGHT)
        & ((highs[back] > highs[front]) | (highs[back] == 0) & (lengths[back] > lengths[front]))
    )
    fronts = set(front[hidden].tolist())
    return [
        replace(surface, wallness=0.1) if index in fronts else surface
        for index, surface in enumerate(surfaces)
    ]
