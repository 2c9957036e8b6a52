"""Doorways and windows: the holes in a cloud's walls, told apart by their frames."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from comnsense_ros.core.geometry import Floats, Segment, as_point
from comnsense_ros.core.geometry.segments import ends_of, relative
from comnsense_ros.core.model.report import Face, Opening, OpeningKind
from comnsense_ros.device.clouds.holes import Hole, WallView
from comnsense_ros.device.clouds.seen_floor import SCALE, SeenFloor
from comnsense_ros.device.clouds.volume import Volume, band_of
from comnsense_ros.device.extraction.occupancy import BODY
from comnsense_ros.device.extraction.openings import DOOR_WIDTHS
from comnsense_ros.device.extraction.strips import count_levels

_THICKEST_WALL = 0.5  # m
_SPAN = 5.0  # times a face's length; it does not tell its wall's direction any farther
_GLASS_FRONT = 3.5  # m; a wider opening is the room under a beam
_MISSED = 7.0  # cells, which a sparse wall seldom leaves empty side by side
_DENSE = 0.6  # of the cells of a wall in which a gap with no lintel means something
_WHOLE = 0.65  # of the wall round a window; one that was only glimpsed is full of holes
_HEADS = (1.85, 2.5)  # m, of doors
_DOUBLE_DOOR = 2.2  # m, with its frame
_LINTEL = 2.2  # m that a scanner has to see, to show one
_LEAVES = (0.5, 1.35)  # m wide
_TALLEST_LEAF = 2.35  # m
_HINGE = 0.4  # m from a leaf to its jamb
_AJAR = 0.94  # cosine of the least angle
_KICK_PLATE = 0.65  # m of a glazed door, under its pane
_SHADOW = 1.5  # m
_STILE = 0.1  # m beside its pane
_WINDOWS = (0.45, 0.75)  # m wide at least: with all four sides seen, and with three


class Apertures:
    def __init__(self, faces: Sequence[Face], volume: Volume, floor: SeenFloor) -> None:
        self._faces, self._volume, self._floor = faces, volume, floor

    def find(self, known: Sequence[Opening]) -> list[Opening]:
        """Add to the known openings. The longest face that shows a hole speaks for it."""
        found, walls = list(known), []
        for face in sorted(self._faces, key=lambda face: -face.length):
            for hole in () if face.overlooked else WallView(face, self._volume).holes():
                if hole.length > _SPAN * face.length or _is_among(hole, found):
                    continue
                # The wall under a window is a part of its face.
                pane = self._pane(hole) if hole.length < 2 * face.length else None
                if opening := self._doorway(hole) or pane:
                    found.append(opening)
                    walls.append(face)
        # A leaf may be longer than the jamb that shows its doorway.
        own = zip(found[len(known) :], walls, strict=True)
        return [*known, *(opening for opening, wall in own if not self.is_leaf(wall, found))]

    def is_leaf(self, face: Face, openings: Sequence[Opening]) -> bool:
        """Taken for a wall, a leaf that stands open would part its room or its corridor."""
        doorways = (one for one in openings if one.kind <= OpeningKind.SEEN_THROUGH)
        return any(self._hangs_in(face, doorway) for doorway in doorways)

    def _hangs_in(self, face: Face, doorway: Segment) -> bool:
        """A leaf begins at a jamb, is no wider than its doorway, and ends below the ceiling."""
        if not _LEAVES[0] < face.length < min(_LEAVES[1], doorway.length + _HINGE):
            return False
        apart = np.linalg.norm(face.ends[:, None] - doorway.ends, axis=2).min(axis=1)
        if apart.min() > _HINGE or abs(face.direction @ doorway.direction) > _AJAR:
            return False
        # The side of a pier turns a corner where a leaf ends.
        beside_tip = face.ends[apart.argmax()] + np.outer([-0.35, -0.25, 0.25, 0.35], face.normal)
        cells = self._volume.cells(beside_tip, SCALE)
        has_room = self._floor.was_seen or self._floor.free[cells].sum() > 2
        if self._floor.walls[cells].any() or not has_room:
            return False
        is_low = face.high < _TALLEST_LEAF or not self._floor.was_seen
        return bool(is_low and _HEADS[0] < face.high < self._volume.top_at(face.middle) - 0.05)

    def _doorway(self, hole: Hole) -> Opening | None:
        """A door has a leaf, or floor that runs on through it."""
        if hole.sill is not None or hole.length < DOOR_WIDTHS[0] or not self._is_passable(hole):
            return None
        has_leaf = any(self._hangs_in(face, hole) for face in self._faces)
        if hole.piers + has_leaf < 2 or not self._has_floor(hole, 0.1 if has_leaf else 0.4):
            return None
        lintel, wider_sides = self._has_lintel(hole), self._wider_sides(hole)
        if lintel:
            is_front = max(hole.flanks) >= _DENSE and (hole.head or 0) < _TALLEST_LEAF
            widest = _GLASS_FRONT if is_front else DOOR_WIDTHS[1]
            is_door = hole.length <= widest and (has_leaf or hole.missed >= _MISSED)
            is_door &= hole.length < _LEAVES[1] or wider_sides > 0
        else:
            may_have_one = not self._floor.was_seen or self._volume.top_at(hole.middle) < _LINTEL
            is_door = bool(may_have_one) and hole.length <= _DOUBLE_DOOR and wider_sides == 2
            is_door &= has_leaf or min(hole.flanks) >= _DENSE
        head = hole.head if lintel else None
        door = Opening(
            hole.start, hole.end, OpeningKind.SEEN_THROUGH, lintel or has_leaf, head=head
        )
        return door if is_door else None

    def _is_passable(self, hole: Hole) -> bool:
        """An open leaf may take up a part of the way."""
        way = np.outer(np.arange(-0.3, 0.31, 0.04), hole.normal)
        in_way = self._volume.levels_along(self._volume.filled, _across(hole), way)
        return bool(np.mean(count_levels(in_way & band_of(*BODY)) <= 2) > 0.5)

    def _has_floor(self, hole: Hole, depth: float) -> bool:
        """The floor runs this far through it, and was itself seen behind the face."""
        spots = _across(hole)[:, None] + np.outer([0.3, 0.0, -0.1, -0.2, -depth], hole.normal)
        cells = self._volume.cells(spots, SCALE)
        is_ground = self._floor.ground[cells][:, 2:].any() or not self._floor.was_seen
        return bool(is_ground and self._floor.free[cells][:, [0, 1, -1]].mean(axis=0).min() > 0.5)

    def _has_lintel(self, hole: Hole) -> bool:
        """It hangs below the ceiling on both sides, as the edge of a lower ceiling does not."""
        if hole.head is None or (self._floor.was_seen and not _HEADS[0] < hole.head < _HEADS[1]):
            return False
        head = band_of(hole.head - 0.15, hole.head + 0.05)
        beside = np.outer(np.arange(0.6, 0.8, 0.04), hole.normal)
        return all(
            np.mean(self._volume.levels_along(self._volume.filled, _across(hole), side) & head > 0)
            < 0.5
            for side in (beside, -beside)
        )

    def _wider_sides(self, hole: Hole) -> int:
        """Count the sides on which the room is wider than the hole. A corridor has none."""
        past = np.outer(np.arange(-0.15, 0.45, 0.05), hole.direction)
        ends = np.stack([hole.start - past, hole.end + past])
        depths = np.array([[0.6, 0.8, 1.0], [-0.6, -0.8, -1.0]])[..., None, None, None]
        walls = self._floor.walls[self._volume.cells(ends + depths * hole.normal, SCALE)]
        is_narrow = np.all(np.any(walls, axis=3), axis=2)
        return int(np.count_nonzero(np.mean(is_narrow, axis=1) < 0.5))

    def _pane(self, hole: Hole) -> Opening | None:
        """Desks hide many sills. A window without one needs all the rest of its frame."""
        lacking = 2 - hole.piers + (hole.sill is None)
        if (hole.head or 0) < _HEADS[0] or lacking > 1 or hole.length < _WINDOWS[lacking]:
            return None
        if hole.missed < _MISSED or hole.surround < _WHOLE:
            return None
        if hole.sill is None and not self._is_screened(hole):
            return None
        if not lacking and self._is_glazed_door(hole):
            start, end = hole.ends + np.outer([-_STILE, _STILE], hole.direction)
            return Opening(as_point(start), as_point(end), OpeningKind.CLOSED, lintel=True)
        return Opening(hole.start, hole.end, OpeningKind.WINDOW, True, hole.sill, hole.head)

    def _is_screened(self, hole: Hole) -> bool:
        """Furniture stands near enough to cast its shadow on a sill."""
        before = np.outer(np.arange(0.16, _SHADOW, 0.04), hole.normal)
        levels = self._volume.levels_along(self._volume.filled, _across(hole), before)
        return bool(np.mean(levels & band_of(0.3, 1.3) > 0) > 0.5)

    def _is_glazed_door(self, hole: Hole) -> bool:
        """Its narrow pane reaches from the knees to a door's head, and has a room behind it."""
        behind = hole.middle - np.outer(np.arange(0.5, 2.5, 0.1), hole.normal)
        return bool(
            hole.length + 2 * _STILE < _LEAVES[1]
            and (hole.sill or 0) < _KICK_PLATE
            and (hole.head or 0) < _HEADS[1]
            and self._floor.free[self._volume.cells(behind, SCALE)].mean() > 0.3
        )


def _across(hole: Hole) -> Floats:
    return np.linspace(hole.start, hole.end, 9)[2:-2]


def _is_among(hole: Hole, openings: Sequence[Opening]) -> bool:
    along, off = relative(hole.ends, ends_of(openings))
    shared = np.ptp(along.clip(0, hole.length), axis=1)
    return bool(((shared > 0.2) & (np.abs(off).max(axis=1, initial=0) < _THICKEST_WALL)).any())
