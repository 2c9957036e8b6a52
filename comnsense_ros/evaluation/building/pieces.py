"""The furniture of an ordinary office, each piece made to stand by a given wall."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Pose2, Segment, as_point
from comnsense_ros.evaluation.building.shapes import band, stretch

Box = tuple[Polygon, float, float]


@dataclass(frozen=True)
class Piece:
    name: str
    boxes: tuple[Box, ...]
    """These are rectangles, each with its bottom and top. The first one covers the others."""

    @property
    def footprint(self) -> Polygon:
        return self.boxes[0][0]


def along(wall: Segment, length: float, rng: np.random.Generator) -> Segment:
    length = min(length, wall.length - 0.1)
    start = rng.uniform(0.04, wall.length - length - 0.04)
    return stretch(wall, start, start + length)


def before(wall: Segment, near: float, far: float, rng: np.random.Generator) -> Floats:
    spot: Floats = along(wall, 0.1, rng).middle + wall.normal * rng.uniform(near, far)
    return spot


def centred(centre: Floats, length: float, yaw: float) -> Segment:
    start, end = Pose2(*as_point(centre), yaw).apply([(-length / 2, 0), (length / 2, 0)])
    return Segment(as_point(start), as_point(end))


def _cupboard(wall: Segment, rng: np.random.Generator) -> Piece:
    body = band(along(wall, rng.uniform(0.8, 2.4), rng), 0.02, rng.uniform(0.35, 0.6))
    return Piece("cupboard", ((body, 0.0, rng.choice([0.8, 1.2, 1.8, 2.0, 2.1])),))


def _shelf(wall: Segment, rng: np.random.Generator) -> Piece:
    back = along(wall, rng.uniform(0.8, 2.6), rng)
    boards = np.arange(0.05, rng.uniform(1.6, 2.2), 0.38)
    boxes = [(band(back, 0.02, 0.36), z, z + 0.03) for z in boards]
    for side in (stretch(back, 0, 0.03), stretch(back, back.length - 0.03, back.length)):
        boxes.append((band(side, 0.02, 0.36), 0.0, boards[-1]))
    for z in boards[:-1]:
        books = along(back, back.length * rng.uniform(0.5, 1.0), rng)
        boxes.append((band(books, 0.02, rng.uniform(0.22, 0.33)), z, z + rng.uniform(0.22, 0.33)))
    return Piece("shelf", tuple(boxes))


def _desk(wall: Segment, rng: np.random.Generator) -> Piece:
    back = along(wall, rng.uniform(1.2, 1.8), rng)
    gap = rng.choice([0.03, 0.03, rng.uniform(0.9, 2.5)])
    monitor = stretch(back, back.length / 2 - 0.3, back.length / 2 + 0.3)
    boxes = (
        (band(back, gap, gap + 0.8), 0.71, 0.75),
        (band(stretch(back, 0.0, 0.42), gap, gap + 0.7), 0.0, 0.71),
        (band(stretch(back, back.length - 0.04, back.length), gap, gap + 0.8), 0.0, 0.71),
        (band(monitor, gap + 0.15, gap + 0.19), 0.85, 1.22),
    )
    return Piece("desk", boxes)


def _screen(wall: Segment, rng: np.random.Generator) -> Piece:
    yaw = math.atan2(*wall.direction[::-1]) + rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)])
    foot = centred(before(wall, 0.7, 2.5, rng), rng.uniform(1.0, 1.8), yaw)
    return Piece("screen", ((band(foot, -0.025, 0.025), 0.0, rng.uniform(1.4, 1.9)),))


def _chair(wall: Segment, rng: np.random.Generator) -> Piece:
    back = centred(before(wall, 0.4, 2.0, rng), 0.46, rng.uniform(0, math.tau))
    return Piece("chair", ((band(back, 0, 0.46), 0.4, 0.47), (band(back, 0, 0.05), 0.0, 0.95)))


def _person(wall: Segment, rng: np.random.Generator) -> Piece:
    shoulders = centred(before(wall, 0.3, 2.0, rng), 0.48, rng.uniform(0, math.tau))
    height = rng.uniform(1.6, 1.9)
    boxes = (
        (band(shoulders, -0.13, 0.13), 0.8, height - 0.27),
        (band(stretch(shoulders, 0.06, 0.21), -0.08, 0.08), 0.0, 0.8),
        (band(stretch(shoulders, 0.27, 0.42), -0.08, 0.08), 0.0, 0.8),
        (band(stretch(shoulders, 0.16, 0.32), -0.1, 0.1), height - 0.27, height),
    )
    return Piece("person", boxes)


ORDINARY = (
    (_cupboard, 0.07, 0.01),
    (_shelf, 0.05, 0.0),
    (_desk, 0.08, 0.0),
    (_screen, 0.025, 0.0),
    (_chair, 0.05, 0.005),
    (_person, 0.02, 0.015),
)
"""Each maker comes with its pieces to the square metre, in rooms and in hallways."""
