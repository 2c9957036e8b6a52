"""Cutting the free floor at its doorways into the regions that become spaces."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Ints, left_of
from comnsense_ros.server.floor.doorways import UNDER_LINTEL, Doorway
from comnsense_ros.server.floor.grid import CELL
from comnsense_ros.server.floor.segments import directions_of, ends_of, extended
from comnsense_ros.server.floor.sight import Sight

CRACK = 2  # cells of clearance; a narrower gap in a wall joins nothing
MIN_AREA = 1.2  # m2 of a space behind a lintel
MIN_NOOK_AREA = 4.0  # m2 of a space that only a neck sets apart
WALL_REACH = 0.7  # m from a region to the middle of the wall that it shares
MAX_OPEN_SHARE = 0.55  # of the border between two spaces


@dataclass(frozen=True, eq=False)
class Regions:
    labels: Ints
    """Of each cell; 0 for none."""
    doorways: list[Doorway]
    sides: Ints
    """(doorways, 2): the labels to the left and right of each."""


def find_regions(sight: Sight, solid: Bools, doorways: list[Doorway]) -> Regions:
    """Cut at every doorway, then undo the cuts that part no two spaces."""
    cuts = sight.grid.stroke(extended(ends_of(doorways), 1.5 * CELL))
    floor = ~solid & ~cuts
    cores = ndimage.binary_erosion(floor, iterations=CRACK) | (sight.walked & floor)
    labels = _spread(ndimage.label(cores)[0], floor)
    sides = _sides(sight, labels, doorways)
    merged = _merge(labels, floor, sight, doorways, sides)
    sides = merged[sides]
    kept = np.flatnonzero(sides[:, 0] != sides[:, 1])
    still_cut = sight.grid.stroke(extended(ends_of(doorways[k] for k in kept), 1.5 * CELL))
    labels = _spread(merged[labels], ~solid & ~still_cut)
    return Regions(labels, [doorways[k] for k in kept], sides[kept])


def _spread(labels: Ints, allowed: Bools, steps: int = 12) -> Ints:
    """Grow the labels through allowed cells. The grid's border is never allowed."""
    flat, width = labels.ravel().copy(), labels.shape[1]
    waiting = np.flatnonzero((allowed & (labels == 0))[1:-1]) + width
    for _ in range(steps):
        around = [flat[waiting + shift] for shift in (1, -1, width, -width)]
        flat[waiting] = np.maximum.reduce(around)
        waiting = waiting[flat[waiting] == 0]
    return flat.reshape(labels.shape)


def _sides(sight: Sight, labels: Ints, doorways: list[Doorway]) -> Ints:
    ends = ends_of(doorways)
    steps = np.outer((1, -1), np.arange(1, 7) * CELL)[None, :, :, None]
    spots = ends.mean(axis=1)[:, None, None] + steps * left_of(directions_of(ends))[:, None, None]
    found = labels[sight.grid.cells(spots)]
    return np.take_along_axis(found, (found > 0).argmax(axis=2)[..., None], axis=2)[..., 0]


def _borders(labels: Ints, within: Bools) -> Counter[tuple[int, int]]:
    """The length of the border between each two labels, counting only cells `within`."""
    lengths: Counter[tuple[int, int]] = Counter()
    for a, b, both in (
        (labels[1:], labels[:-1], within[1:] & within[:-1]),
        (labels[:, 1:], labels[:, :-1], within[:, 1:] & within[:, :-1]),
    ):
        meet = both & (a != b) & (a > 0) & (b > 0)
        low, high = np.minimum(a[meet], b[meet]), np.maximum(a[meet], b[meet])
        lengths.update(zip(low.tolist(), high.tolist(), strict=True))
    return lengths


def _merge(labels: Ints, floor: Bools, sight: Sight, doorways: list[Doorway], sides: Ints) -> Ints:
    """The label that each label ends up with."""
    areas = (np.bincount(labels.ravel()) * CELL**2).tolist()
    reach = round(WALL_REACH / CELL)
    near = ndimage.minimum_filter(
        ndimage.maximum_filter(labels > 0, 2 * reach), 2 * reach, origin=-1
    )
    shared = _borders(_spread(labels, near, reach), near)
    gaps = _borders(labels, floor)
    links: list[dict[int, _Link]] = [{} for _ in areas]
    for (a, b), cells in shared.items():
        links[a][b] = links[b][a] = _Link(cells * CELL, gaps[a, b] * CELL)
    for doorway, (a, b) in zip(doorways, sides.tolist(), strict=True):
        if b in links[a]:
            links[a][b].doors += doorway.length
            links[a][b].lintel |= doorway.rank == UNDER_LINTEL or doorway.closed
    merged = np.arange(len(areas))
    changed = True
    while changed:
        changed = False
        for small in sorted(range(1, len(areas)), key=areas.__getitem__):
            joinable = [b for b, link in links[small].items() if link.joins(areas[small], areas[b])]
            if joinable:
                large = max(joinable, key=lambda b: links[small][b].openness)
                _absorb(links, small, large)
                areas[large] += areas[small]
                merged[merged == small] = large
                changed = True
    return merged


@dataclass
class _Link:
    """Lengths of what lies between two regions."""

    border: float
    gaps: float
    doors: float = 0.0
    lintel: bool = False

    @property
    def openness(self) -> float:
        return (self.gaps + self.doors) / self.border - self.lintel

    def joins(self, own_area: float, other_area: float) -> bool:
        if own_area > other_area or not self.gaps + self.doors:
            return False
        if self.lintel:
            return False
        return own_area < MIN_NOOK_AREA or self.openness > MAX_OPEN_SHARE


def _absorb(links: list[dict[int, _Link]], small: int, large: int) -> None:
    for other, link in links[small].items():
        del links[other][small]
        if other != large:
            joint = links[large].setdefault(other, _Link(0.0, 0.0))
            links[other][large] = joint
            joint.border += link.border
            joint.gaps += link.gaps
            joint.doors += link.doors
            joint.lintel |= link.lintel
    links[small] = {}
