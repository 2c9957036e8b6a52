"""Holes at eye level in one wall of a cloud, and what frames them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints, Segment, as_point
from comnsense_ros.device.clouds.volume import CELL, Volume, band_of
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS

_STRIP = 2 * CELL
_WIDTHS = (4, 45)  # strips
_IN_WALL = np.arange(-0.2, 0.09, 0.04)  # m before the face
_BEFORE = np.arange(0.16, 0.6, 0.04)
_EYES = (0.55, 0.8)  # of the height seen: over desks and sills, and under lintels
_LOW_CEILING = 2.3  # m
_FLANK = 5  # strips of wall beside a hole
_JAMB = 2  # strips between a face and a hole at its end
_NEIGHBOURHOOD = 41  # strips
_EMPTY = 0.25  # of the wall's own fill
_STRAIGHT = 0.7  # of the edge that a wall so filled would give; a shadow's edge is ragged
_KNEES = 3  # levels; under them are thresholds and skirting


@dataclass(frozen=True)
class Hole(Segment):
    sill: float | None
    head: float | None
    """The heights at which a straight edge of wall bounds it."""
    piers: int
    """On how many sides the wall comes up to it."""
    flanks: tuple[float, float]
    """The share of cells with a point, in the wall to each side."""
    surround: float
    """How completely the wall round it was seen, where nothing hides that."""
    missed: float
    """How many cells at eye level a wall like its frame would have filled."""


class WallView:
    """Its images have a row for each strip along the wall, and a column for each level."""

    def __init__(self, wall: Segment, volume: Volume) -> None:
        self._wall, self._margin = wall, _WIDTHS[1] + _FLANK + _JAMB
        strips = round(wall.length / _STRIP) + 2 * self._margin
        self._along = (np.arange(2 * strips) + 0.5) * CELL - self._margin * _STRIP
        spots = wall.start + np.outer(self._along, wall.direction)
        self._halves = volume.levels_along(volume.struck, spots, np.outer(_IN_WALL, wall.normal))
        self._solid = _image(self._halves)
        self._hidden = _image(
            volume.levels_along(volume.filled, spots, np.outer(_BEFORE, wall.normal))
        )
        self._top = float(volume.top_at(wall.middle))
        self._band = np.multiply(_EYES, np.clip(self._top, 0.8, _LOW_CEILING))
        self._eyes = slice(*np.rint(self._band / LEVEL).astype(int).tolist())
        self._fill = self._solid[:, self._eyes].mean(axis=1)

    def holes(self) -> Iterator[Hole]:
        """Give those in the wall and at its ends."""
        fill = self._fill
        usual = ndimage.maximum_filter1d(ndimage.uniform_filter1d(fill, _FLANK), _NEIGHBOURHOOD)
        is_hidden = self._hidden[:, self._eyes].mean(axis=1) > 0.5
        for (run,) in ndimage.find_objects(ndimage.label(fill <= _EMPTY * usual)[0]):
            shown = run.start + np.flatnonzero(~is_hidden[run])
            apart = max(self._margin - run.stop, run.start - len(fill) + self._margin)
            if apart <= _JAMB and _WIDTHS[0] <= len(shown) <= run.stop - run.start <= _WIDTHS[1]:
                # What furniture hides may be wall, so the hole ends there.
                first, end = int(shown[0]), int(shown[-1]) + 1
                if len(shown) > 0.6 * (end - first):
                    yield self._hole(first, end)

    def _hole(self, first: int, end: int) -> Hole:
        solid, eyes = self._solid, self._eyes
        flanks = (
            float(self._fill[first - _FLANK : first].mean()),
            float(self._fill[end:][:_FLANK].mean()),
        )
        beside = max(flanks)
        inner, is_open = solid[first + 1 : end - 1], ~self._hidden[first + 1 : end - 1]
        low = next(_edges(inner, is_open, range(eyes.start - 1, _KNEES - 1, -1), beside), None)
        under_top = range(eyes.stop, min(round(self._top / LEVEL), LEVELS - 1))
        high = next(_edges(inner, is_open, under_top, beside), None)
        frame = max(beside, 0.01, 0.0 if high is None else inner[:, high : high + 2].mean())
        rows = slice(eyes.start if low is None else low + 1, eyes.stop if high is None else high)
        piers = solid[first - 3 : first, rows], solid[end : end + 3, rows]
        # An empty half of the strip beside it belongs to the hole.
        wider = (self._halves[[2 * first - 1, 2 * end]] & band_of(*self._band)) == 0
        along = self._along[[2 * first, 2 * end - 1]] + (wider + 1) * np.array([-CELL, CELL])
        ends: Floats = self._wall.start + np.outer(along, self._wall.direction)
        return Hole(
            as_point(ends[0]),
            as_point(ends[1]),
            sill=None if low is None else (low + 0.7) * LEVEL,
            head=None if high is None else (high + 0.3) * LEVEL,
            piers=sum(_is_straight(pier, frame) for pier in piers),
            flanks=flanks,
            surround=self._surround(slice(first, end), rows, low is not None) / frame,
            missed=float(
                frame
                * (end - first)
                * (eyes.stop - eyes.start)
                * (inner[:, rows].mean() < _EMPTY * frame)
            ),
        )

    def _surround(self, strips: slice, levels: slice, has_sill: bool) -> float:
        ring = np.zeros_like(self._solid)
        lowest = max(levels.start - 4, _KNEES) if has_sill else levels.start
        ring[strips.start - 3 : strips.stop + 3, lowest : levels.stop + 2] = True
        ring[strips, levels] = False
        ring &= self._solid | ~self._hidden
        return float(self._solid[ring].sum() / max(ring.sum(), 1))


def _edges(inner: Bools, is_open: Bools, levels: range, fill: float) -> Iterator[int]:
    """Give the levels at which wall begins nearly all along a hole, wherever nothing hides it."""
    for level in levels:
        shown = is_open[:, level] | inner[:, level]
        band = inner[shown][:, [level, level + levels.step]].T
        if shown.mean() >= 0.4 and band[0].mean() > _EMPTY * fill and _is_straight(band, fill):
            yield level


def _is_straight(band: Bools, fill: float) -> bool:
    """Say whether a band of a few rows has a point in as many columns as a wall would."""
    return bool(band.any(axis=0).mean() > _STRAIGHT * (1 - (1 - fill) ** len(band)))


def _image(halves: Ints) -> Bools:
    return np.asarray((halves[::2] | halves[1::2])[:, None] >> np.arange(LEVELS) & 1, bool)
