"""Cutting the free floor at its doorways into the regions that become spaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Ints, left_of
from comnsense_ros.server.floor.borders import Border, measure_borders
from comnsense_ros.server.floor.doorways import UNDER_LINTEL, Doorway
from comnsense_ros.server.floor.grid import CELL, spread
from comnsense_ros.server.floor.segments import directions_of, ends_of, extended
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import Surface

CRACK = 2  # cells of clearance; a narrower gap in a wall joins nothing
MIN_NOOK_AREA = 4.0  # m2 of a space that no lintel sets apart
MIN_WALLED = 0.4  # of the border between two spaces


@dataclass(frozen=True, eq=False)
class Regions:
    labels: Ints
    """Of each cell; 0 for none."""
    doorways: list[Doorway]
    sides: Ints
    """(doorways, 2): the labels to the left and right of each."""


def find_regions(
    sight: Sight, solid: Bools, doorways: list[Doorway], surfaces: list[Surface]
) -> Regions:
    """Cut at every doorway, then undo the cuts that part no two spaces."""
    floor = ~solid & ~_cuts(sight, doorways)
    cores = ndimage.binary_erosion(floor, iterations=CRACK) | (sight.walked & floor)
    labels = spread(ndimage.label(cores)[0], floor, 12)
    sides = _sides(sight, labels, doorways)
    borders = measure_borders(labels, sight, surfaces)
    for doorway, (a, b) in zip(doorways, sides.tolist(), strict=True):
        if b in borders[a] and not doorway.closed:
            borders[a][b].passable = True
            borders[a][b].lintel |= doorway.rank == UNDER_LINTEL
    merged = _merge(borders, (np.bincount(labels.ravel()) * CELL**2).tolist())
    sides = merged[sides]
    kept = np.flatnonzero(sides[:, 0] != sides[:, 1])
    doorways = [doorways[k] for k in kept]
    labels = spread(merged[labels], ~solid & ~_cuts(sight, doorways), 12)
    return Regions(labels, doorways, sides[kept])


def _cuts(sight: Sight, doorways: list[Doorway]) -> Bools:
    return sight.grid.stroke(extended(ends_of(doorways), 1.5 * CELL))


def _sides(sight: Sight, labels: Ints, doorways: list[Doorway]) -> Ints:
    ends = ends_of(doorways)
    steps = np.outer((1, -1), np.arange(1, 7) * CELL)[None, :, :, None]
    spots = ends.mean(axis=1)[:, None, None] + steps * left_of(directions_of(ends))[:, None, None]
    found = labels[sight.grid.cells(spots)]
    return np.take_along_axis(found, (found > 0).argmax(axis=2)[..., None], axis=2)[..., 0]


def _merge(borders: list[dict[int, Border]], areas: list[float]) -> Ints:
    """The label that each label ends up with. Small regions join their most open neighbour first."""
    merged = np.arange(len(areas))
    changed = True
    while changed:
        changed = False
        for small in sorted(range(1, len(areas)), key=areas.__getitem__):
            joinable = [
                other
                for other, border in borders[small].items()
                if border.passable
                and not border.lintel
                and areas[small] <= areas[other]
                and (areas[small] < MIN_NOOK_AREA or border.walled_share < MIN_WALLED)
            ]
            if joinable:
                large = min(joinable, key=lambda other: borders[small][other].walled_share)
                _absorb(borders, small, large)
                areas[large] += areas[small]
                merged[merged == small] = large
                changed = True
    return merged


def _absorb(borders: list[dict[int, Border]], small: int, large: int) -> None:
    for other, border in borders[small].items():
        del borders[other][small]
        if other != large:
            joint = border.joined(borders[large].get(other, Border()))
            borders[large][other] = borders[other][large] = joint
    borders[small] = {}
