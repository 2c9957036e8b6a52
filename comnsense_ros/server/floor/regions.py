"""Cutting the free floor at its doorways into the regions that become spaces."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Ints, left_of
from comnsense_ros.core.geometry.segments import directions_of, ends_of, extended
from comnsense_ros.server.floor.borders import Border, measure_borders
from comnsense_ros.server.floor.doorways import NECK, UNDER_LINTEL, Doorway
from comnsense_ros.server.floor.grid import CELL, spread
from comnsense_ros.server.floor.sight import Sight
from comnsense_ros.server.floor.surfaces import Surface

CRACK = 2  # cells of clearance; a narrower gap in a wall joins nothing
MIN_AREA = 1.2  # m2 of any space; less is the passage through a thick wall
MIN_NOOK_AREA = 4.0  # m2 of a space that no lintel sets apart
BEHIND_FURNITURE = 1.6  # m deep
MIN_WALLED = 0.4  # of the border between two spaces
OPEN = 0.3  # walled: such a cut is undone first, so that the regions beside it have their size
SPANNED = 0.25  # what a gap with a lintel over it counts, against a wall
MOSTLY_WALLED = 0.65  # enough, around an opening that a laser reported
# To a laser, desks across an office look like a wall with a door. Two regions that together are
# no larger than an office (m2) need more of their border walled.
ONE_OFFICE = ((22.0, 40.0), (0.8, MIN_WALLED))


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
    areas = (np.bincount(labels.ravel()) * CELL**2).tolist()
    entered = np.bincount(labels[sight.walked], minlength=len(areas)) > 0
    for doorway, (a, b) in zip(doorways, sides.tolist(), strict=True):
        if b in borders[a] and not doorway.closed:
            border = borders[a][b]
            border.passable = True
            border.walled += doorway.spanned * SPANNED * doorway.length / CELL
            border.door |= _leaves_no_doubt(doorway, border, entered[a] and entered[b], sight)
    merged = _merge(borders, areas, sight.planar)
    sides = merged[sides]
    kept = np.flatnonzero(sides[:, 0] != sides[:, 1])
    doorways = [doorways[k] for k in kept]
    labels = spread(merged[labels], ~solid & ~_cuts(sight, doorways), 12)
    return Regions(labels, doorways, sides[kept])


def _leaves_no_doubt(doorway: Doorway, border: Border, both_entered: bool, sight: Sight) -> bool:
    # With no trace at all, lamps and beams across a room pass for lintels too easily.
    if not len(sight.steps) and border.walled_share < MIN_WALLED:
        return False
    if sight.planar:
        return doorway.in_wall or (doorway.rank > NECK and border.walled_share >= MOSTLY_WALLED)
    return doorway.rank == UNDER_LINTEL or (doorway.in_wall and not both_entered)


def _cuts(sight: Sight, doorways: list[Doorway]) -> Bools:
    return sight.grid.stroke(extended(ends_of(doorways), 1.5 * CELL))


def _sides(sight: Sight, labels: Ints, doorways: list[Doorway]) -> Ints:
    ends = ends_of(doorways)
    steps = np.outer((1, -1), np.arange(1, 7) * CELL)[None, :, :, None]
    spots = ends.mean(axis=1)[:, None, None] + steps * left_of(directions_of(ends))[:, None, None]
    return sight.grid.first_label(labels, spots)


def _merge(borders: list[dict[int, Border]], areas: list[float], planar: bool) -> Ints:
    """The label that each label ends up with. The most doubtful border goes first."""

    def doubt(a: int, b: int) -> float:
        border = borders[a].get(b)
        if border is None or not border.passable:
            return 0.0
        if planar and _behind_furniture(border, *sorted((areas[a], areas[b]))):
            return 1.0
        if border.door:
            return float(border.walked and min(areas[a], areas[b]) < MIN_AREA)
        if min(areas[a], areas[b]) < MIN_NOOK_AREA:
            return 4 - border.walled_share + border.walked
        needed = MIN_WALLED
        if planar and border.walked:
            needed = float(np.interp(areas[a] + areas[b], *ONE_OFFICE))
        is_open = border.walked and border.walled_share < OPEN
        return max(needed - border.walled_share, 0.0) + is_open

    merged = np.arange(len(areas))
    queue = [(-doubt(a, b), a, b) for a, own in enumerate(borders) for b in own if a < b]
    heapq.heapify(queue)
    while queue and queue[0][0] < 0:
        queued, a, b = heapq.heappop(queue)
        if (now := -doubt(a, b)) != queued:
            heapq.heappush(queue, (now, a, b))
            continue
        small, large = sorted((a, b), key=areas.__getitem__)
        neighbours = [other for other in borders[small] if other != large]
        _absorb(borders, small, large)
        areas[large] += areas[small]
        merged[small] = large
        for other in neighbours:
            heapq.heappush(queue, (-doubt(other, large), other, large))
    while np.any(merged[merged] != merged):
        merged = merged[merged]
    return merged


def _behind_furniture(border: Border, small: float, large: float) -> bool:
    """A shallow strip of a room that a laser glimpsed past a row of desks."""
    shallow = small < BEHIND_FURNITURE * border.cells * CELL
    return shallow and not border.walked and small + large < ONE_OFFICE[0][1] and small < large / 2


def _absorb(borders: list[dict[int, Border]], small: int, large: int) -> None:
    for other, border in borders[small].items():
        del borders[other][small]
        if other != large:
            joint = border.joined(borders[large].get(other, Border()))
            borders[large][other] = borders[other][large] = joint
    borders[small] = {}
