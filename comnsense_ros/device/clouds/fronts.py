"""Each line of a cloud seen from the front. The space round it stands in for rays."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Floats, Ints, left_of
from comnsense_ros.device.clouds.seen_floor import SCALE, SeenFloor
from comnsense_ros.device.clouds.volume import Volume, band_of
from comnsense_ros.device.extraction.columns import LEVEL, NORMAL_X, NORMAL_Y, RANGE, X, Y
from comnsense_ros.device.extraction.elevations import (
    RECESS,
    STRIP,
    Elevations,
    file_hits,
    strip_starts,
)
from comnsense_ros.device.extraction.faces import FURNITURE_HEIGHT
from comnsense_ros.device.extraction.lines import FIRST, LAST
from comnsense_ros.device.extraction.strips import DOOR_HEIGHT, count_levels, top_level

_STEP = 0.04  # m
_PASSAGE = 0.55  # m to each side of a doorway, in which nothing stands
_WALL_TOP = 2.6  # m; what reaches this high is a wall under any ceiling
_SHORT_OF_TOP = 0.45  # m
_BEHIND = (-1.2, -0.25)  # m
_OVER_LEAVES = 2.15  # m
_BEAM = 0.26  # m by which a beam may be wider than the column under it
_LOW_CEILING = 2.1  # m
_DESK = (0.35, 0.8)  # m from a line
_CRISP_RANGE = 3.0


def cloud_elevations(
    volume: Volume, floor: SeenFloor, lines: Floats, columns: Floats, masks: Ints, owners: Ints
) -> Elevations:
    starts = strip_starts(lines)
    hit, hits, moments, extent = file_hits(lines, starts, columns, masks, owners)
    line_of = np.repeat(np.arange(len(lines)), np.diff(starts))
    normals = lines[line_of][:, [NORMAL_X, NORMAL_Y]]
    along = lines[line_of, FIRST] + (np.arange(starts[-1]) - starts[line_of] + 0.5) * STRIP
    middles = lines[line_of][:, [X, Y]] - along[:, None] * left_of(normals)

    def across(first: float, last: float) -> Floats:
        offsets = np.arange(first, last, _STEP)[:, None]
        return np.asarray(middles[:, None] + normals[:, None] * offsets)

    def levels(raster: Ints, first: float, last: float) -> Ints:
        return np.asarray(np.bitwise_or.reduce(raster[volume.cells(across(first, last))], axis=1))

    tops = volume.top_at(middles)
    body = band_of(0.3, np.minimum(DOOR_HEIGHT - 0.1, tops))
    in_way = levels(volume.filled, -_PASSAGE, _PASSAGE)
    is_clear = count_levels(in_way & body) <= 1
    has_floor = floor.free[volume.cells(across(-_PASSAGE, _PASSAGE), SCALE)].mean(axis=1) > 0.85
    in_wall = levels(volume.standing, -0.12, 0.12)
    through = np.where(is_clear & has_floor, band_of(0.3, np.minimum(tops, 2.2)) & ~in_wall, 0)
    # A beam over a desk is no wall, though nobody can walk under it.
    eye_level = band_of(1.2, DOOR_HEIGHT - 0.1) * (tops >= DOOR_HEIGHT)
    through |= np.where(has_floor & ((in_way & eye_level) == 0), eye_level, 0)
    own_top = top_level(levels(volume.standing, -_BEAM, _BEAM)) * LEVEL
    # Under a low ceiling, cupboards and door leaves come close to it.
    wall_tops = np.maximum(tops - _SHORT_OF_TOP, np.minimum(tops - 0.15, _OVER_LEAVES))
    ends_low = own_top < np.clip(wall_tops, FURNITURE_HEIGHT, _WALL_TOP)
    if volume.usual_top < _LOW_CEILING:  # A low lidar sees no wall's top, and near ones least high.
        # Its highest returns are few, and speak for their neighbours unless desks stand round.
        beside = levels(volume.filled, *_DESK) | levels(volume.filled, -_DESK[1], -_DESK[0])
        is_bare = ndimage.uniform_filter1d((beside > 0).astype(float), 11) < 0.5
        own_top = np.where(is_bare, ndimage.maximum_filter1d(own_top, 7), own_top)
        ends_low = own_top < min(FURNITURE_HEIGHT, volume.usual_top - _SHORT_OF_TOP)
    # With nothing seen behind it, it is a wall whose top the scanner missed.
    behind = volume.highest(SCALE)[volume.cells(across(*_BEHIND), SCALE)]
    ends_low &= np.isfinite(behind).any(axis=1)
    through |= np.where(ends_low & (hit > 0), band_of(own_top + 0.2, own_top + 0.4), 0)
    recessed, relief = _recessed(lines, starts, columns, masks), np.zeros((len(hit), 2, 2))
    passes = np.zeros(len(hit))
    return Elevations(starts, hit, through, recessed & ~hit, hits, passes, relief, moments, extent)


def _recessed(lines: Floats, starts: Ints, columns: Floats, masks: Ints) -> Ints:
    """Only crisp surfaces count, as noise is deeper than a door's recess."""
    recessed = np.zeros(starts[-1], np.int64)
    is_crisp = columns[:, RANGE] < _CRISP_RANGE
    columns, masks = columns[is_crisp], masks[is_crisp]
    for line, start in zip(lines, starts, strict=False):
        normal, offsets = line[[NORMAL_X, NORMAL_Y]], columns[:, [X, Y]] - line[[X, Y]]
        behind, along = -offsets @ normal, -offsets @ left_of(normal)
        near = (behind > RECESS[0]) & (behind < RECESS[1]) & (along >= line[FIRST])
        near &= (along < line[LAST]) & (columns[:, [NORMAL_X, NORMAL_Y]] @ normal > 0.9)
        strips = start + ((along[near] - line[FIRST]) / STRIP).astype(int)
        np.bitwise_or.at(recessed, strips, masks[near])
    return recessed
