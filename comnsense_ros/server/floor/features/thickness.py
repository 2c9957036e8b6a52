"""Joining the two faces of a wall."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.intervals import subtract
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, near_pairs, relative
from comnsense_ros.server.floor.features.walls import MIN_LENGTH, WallFace

THICKNESS = (0.02, 0.65)  # m
MAX_TAPER = 0.05  # m by which a wall's thickness may change along it
OPPOSITE = -0.99


@dataclass(frozen=True, eq=False)
class WallPiece:
    ends: Floats
    thickness: float
    faces: tuple[WallFace, ...]


def join_faces(faces: list[WallFace]) -> Iterator[WallPiece]:
    """Centre lines where faces stand back to back, and the single faces that are left."""
    ends = np.reshape([face.ends for face in faces], (-1, 2, 2))
    lengths, directions = lengths_of(ends), directions_of(ends)
    first, second = near_pairs(ends, ends, THICKNESS[1])
    opposite = (first < second) & (np.sum(directions[first] * directions[second], 1) < OPPOSITE)
    seen = np.array([face.seen > 0 for face in faces], bool)
    opposite &= seen[first] == seen[second]
    first, second = first[opposite], second[opposite]
    along, off = relative(ends[first], ends[second, ::-1])
    joined: list[list[list[float]]] = [[] for _ in faces]
    for pair in np.argsort(-off.mean(axis=1), kind="stable"):
        a, b = first[pair], second[pair]
        overlap = max(along[pair, 0], 0.0), min(along[pair, 1], float(lengths[a]))
        behind = [[along[pair, 1] - high, along[pair, 1] - low] for low, high in joined[b]]
        for span in list(subtract(overlap, joined[a] + behind)):
            depths = -np.interp(span, along[pair], off[pair])
            if (
                span[1] - span[0] < 2 * MIN_LENGTH
                or not THICKNESS[0] < depths.mean() < THICKNESS[1]
            ):
                continue
            if abs(depths[1] - depths[0]) > 2 * MAX_TAPER + 0.01 * (span[1] - span[0]):
                continue
            joined[a].append(list(span))
            joined[b].append([along[pair, 1] - span[1], along[pair, 1] - span[0]])
            centre = np.outer(span, directions[a]) - np.outer(depths / 2, left_of(directions[a]))
            yield WallPiece(ends[a, 0] + centre, float(depths.mean()), (faces[a], faces[b]))
    for face, length, direction, gaps in zip(faces, lengths, directions, joined, strict=True):
        for span in subtract((0.0, float(length)), gaps):
            if span[1] - span[0] > 0.03:
                yield WallPiece(face.ends[0] + np.outer(span, direction), 0.0, (face,))
