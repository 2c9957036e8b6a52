"""What stands in a room, as boxes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.random import Generator
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.geometry.raster import polygon_edges
from comnsense_ros.core.geometry.segments import lengths_of


class Piece(NamedTuple):
    corners: Floats
    height: int
    """In dm."""
    is_raised: bool = False
    """A laser passes under it."""


class Kind(NamedTuple):
    widths: tuple[float, float]
    depths: tuple[float, float]
    heights: tuple[int, int]
    on_legs: float = 0.0
    """The chance that it stands on legs."""


CUPBOARD = Kind((0.5, 3.5), (0.3, 0.65), (16, 23))
SIDEBOARD = Kind((0.4, 2.5), (0.3, 0.6), (5, 12), 0.15)
COUNTER = Kind((1.5, 4.0), (0.55, 0.7), (8, 10))
DESK = Kind((1.1, 2.6), (0.6, 0.9), (7, 9), 0.7)
PENINSULA = Kind((0.6, 1.6), (1.4, 2.4), (7, 10), 0.6)
BED = Kind((0.9, 1.9), (1.9, 2.2), (4, 7), 0.3)
SOFA = Kind((1.4, 2.8), (0.8, 1.1), (7, 10), 0.2)
BATH = Kind((0.8, 1.8), (0.65, 0.9), (5, 7))
SMALL = Kind((0.25, 0.6), (0.2, 0.7), (4, 14), 0.2)
RADIATOR = Kind((0.6, 1.6), (0.1, 0.2), (6, 9))
PILASTER = Kind((0.25, 0.6), (0.1, 0.4), (30, 31))
SCREEN = Kind((0.04, 0.08), (0.6, 1.9), (11, 18))
DIVIDER = Kind((0.25, 0.9), (1.2, 3.2), (7, 20))
TABLE = Kind((0.8, 3.0), (0.7, 1.6), (7, 9), 0.8)
CHAIR = Kind((0.35, 0.55), (0.35, 0.55), (8, 11), 0.7)
RACK = Kind((2.5, 16), (0.1, 1.6), (18, 29), 0.15)
SHELF = Kind((0.9, 3.0), (0.3, 0.6), (12, 22))

_AT_WALLS = {
    "office": [CUPBOARD, CUPBOARD, SIDEBOARD, DESK, DESK, PENINSULA, SMALL, SMALL, RADIATOR],
    "living": [CUPBOARD, SIDEBOARD, SIDEBOARD, COUNTER, SOFA, SOFA, SMALL, SMALL, PENINSULA],
    "bedroom": [CUPBOARD, CUPBOARD, BED, BED, SIDEBOARD, DESK, SMALL, SMALL],
    "bath": [BATH, BATH, SMALL, SMALL, SIDEBOARD],
    "hallway": [SMALL, SMALL, SIDEBOARD, PILASTER, RADIATOR, CUPBOARD],
    "hall": [CUPBOARD, SMALL, PILASTER, BED, COUNTER, SCREEN],
}
_IN_THE_OPEN = {
    "office": [TABLE, DESK, CHAIR, CHAIR, CHAIR, CHAIR, SMALL, SMALL, SHELF],
    "living": [TABLE, CHAIR, CHAIR, SOFA, SMALL],
    "hall": [TABLE, SMALL, SHELF, BED],
}


def furnish(
    rng: Generator, use: str, floor: BaseGeometry, doors: list[BaseGeometry], clutter: float
) -> Iterator[Piece]:
    if floor.area < 1:
        return
    walls = polygon_edges(shapely.get_parts(floor))
    lengths = lengths_of(walls)
    allowed = floor.buffer(0.03, 1) - shapely.union_all(
        [one for one in doors if one.intersects(floor)]
    )
    litter = 0 if use == "hallway" else rng.choice([0, 0, 0.5, 1.2])
    taken: list[shapely.Polygon] = []
    budget = floor.area * (0.1 if use == "hallway" else 0.5)

    def put(
        kind: Kind, pose: Pose2, width: float, depth: float, gap: float = 0.0
    ) -> Iterator[Piece]:
        nonlocal budget
        corners = _box(pose, 0, 0, width, depth)
        outline = shapely.Polygon(corners)
        fits = outline.area < budget and allowed.contains(outline)
        if fits and not (taken and shapely.dwithin(outline, taken, gap).any()):
            budget -= outline.area
            taken.append(outline)
            yield from _pieces(rng, kind, pose, width, depth)

    if use in ("office", "living") and rng.random() < 0.5 * clutter:
        first = [DIVIDER] * rng.integers(1, 4)
    else:
        first = []
    kinds = [*_AT_WALLS.get(use, [SIDEBOARD]), *[PILASTER, SCREEN][: rng.choice([0, 0, 1, 2])]]
    for _ in range(rng.poisson(clutter * lengths.sum() * (0.12 if use == "hallway" else 0.75))):
        kind = first.pop() if first else kinds[rng.integers(len(kinds))]
        k = rng.choice(len(walls), p=lengths / lengths.sum())
        width = min(rng.uniform(*kind.widths), lengths[k])
        at = np.clip(rng.uniform(-0.7, lengths[k] - width + 0.7), 0, lengths[k] - width)
        (x, y), (u, v) = walls[k, 0], walls[k, 1] - walls[k, 0]
        pose = Pose2(x, y, np.arctan2(v, u)) @ Pose2(at, rng.choice([0, 0, 0.06]))
        yield from put(kind, pose, width, rng.uniform(*kind.depths))
    for _ in range(rng.poisson(clutter * lengths.sum() * litter)):  # it stands before the furniture
        k = rng.choice(len(walls), p=lengths / lengths.sum())
        spot = walls[k, 0] + rng.random() * (walls[k, 1] - walls[k, 0]) + rng.normal(0, 0.6, 2)
        corners = _box(Pose2(*spot, rng.uniform(0, 3)), 0, 0, *rng.uniform(0.03, 0.4, 2))
        if shapely.contains_xy(allowed, *corners.T).all():
            yield Piece(corners, 6)
    left, bottom, right, top = floor.bounds
    if floor.area > 45 and use != "living" and rng.random() < (0.2 if use == "hallway" else 0.85):
        for kind, pose, width, depth in _rows(rng, use, floor.bounds):
            yield from put(kind, pose, width, depth)
    kinds = _IN_THE_OPEN.get(use, [CHAIR, SMALL])
    for _ in range(
        rng.poisson(clutter * min(floor.area, 90) * (0.02 if use == "hallway" else 0.3))
    ):
        kind = kinds[rng.integers(len(kinds))]
        yaw = (
            rng.uniform(0, 3.2)
            if kind is CHAIR or rng.random() < 0.2
            else rng.integers(2) * np.pi / 2
        )
        pose = Pose2(rng.uniform(left, right), rng.uniform(bottom, top), yaw)
        gap = 0.05 if kind in (CHAIR, SMALL) else 0.5
        yield from put(kind, pose, rng.uniform(*kind.widths), rng.uniform(*kind.depths), gap)


def _rows(
    rng: Generator, use: str, bounds: tuple[float, ...]
) -> Iterator[tuple[Kind, Pose2, float, float]]:
    """Racks, cars, beds, benches, groups of desks or columns, on a grid."""
    desks, column = Kind((1.6, 5), (1.2, 2.4), (7, 14), 0.6), Kind((0.3, 0.7), (0.3, 0.7), (30, 31))
    kinds = {"hall": [RACK, RACK, RACK, RACK, desks, column], "hallway": [column]}
    own = kinds.get(use, [desks, desks, desks, TABLE, column, SHELF])
    kind = own[rng.integers(len(own))]
    width, depth = rng.uniform(*kind.widths), rng.uniform(*kind.depths)
    aisles = rng.uniform(3, 6, 2) if kind is column else rng.uniform(0.9, 2.6, 2)
    size, turned = np.subtract(bounds[2:], bounds[:2]), rng.random() < 0.5
    frame = Pose2(bounds[2], bounds[1], np.pi / 2) if turned else Pose2(*bounds[:2])
    for x in np.arange(rng.uniform(0, 2.5), size[int(turned)], width + aisles[0]):
        for y in np.arange(aisles[1], size[1 - turned], depth + aisles[1]):
            yield kind, frame @ Pose2(x, y), width, depth


def _box(pose: Pose2, x: float, y: float, width: float, depth: float) -> Floats:
    return pose.apply([(x, y), (x + width, y), (x + width, y + depth), (x, y + depth)])


def _pieces(rng: Generator, kind: Kind, pose: Pose2, width: float, depth: float) -> Iterator[Piece]:
    height, on_legs = int(rng.integers(*kind.heights)), rng.random() < kind.on_legs
    if kind is RACK and not on_legs:  # its goods stand in bays, some of them empty
        bay, gap, empty = rng.uniform(0.5, 1.4), rng.choice([0, 0, 0.1, 0.7]), rng.uniform(0, 0.3)
        for x in np.arange(0, width - bay, bay + gap):
            front, back = rng.uniform(0, 0.4, 2) * depth * (rng.random(2) < 2 * empty)
            if rng.random() > empty / 2:
                yield Piece(_box(pose, x, front, bay, depth - front - back), height)
        return
    yield Piece(_box(pose, 0, 0, width, depth), height, on_legs)
    if on_legs:
        for x in np.linspace(0.02, width - 0.05, 2 + int(width / 1.6)):
            if rng.random() < 0.2 and depth > 0.6:  # a side panel or a pedestal
                yield Piece(
                    _box(pose, x, 0, rng.choice([0.03, min(0.4, width - x)]), depth), height
                )
            for y in 0.02, depth - 0.05:
                yield Piece(_box(pose, x, y, 0.03, 0.03), height)
        for _ in range(rng.poisson(width * depth * rng.choice([0, 1, 3]))):  # bags, bins and chairs
            at = pose @ Pose2(
                rng.uniform(0, width), rng.uniform(0.2, depth + 0.2), rng.random() * 3
            )
            yield Piece(_box(at, 0, 0, *rng.uniform(0.03, 0.3, 2)), 5)
