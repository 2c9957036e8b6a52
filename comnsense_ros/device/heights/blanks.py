"""Where a depth camera looked at a wall and got no return, as from glass."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.device.extraction.columns import NORMAL_X, NORMAL_Y, X, Y, level_of
from comnsense_ros.device.extraction.elevations import STRIP
from comnsense_ros.device.extraction.lines import FIRST, LAST
from comnsense_ros.device.extraction.samples import Samples

_SURE_RANGE = (0.6, 4.5)  # m, within which any depth camera gets a return from a wall
_SURE_INCIDENCE = 0.45  # cosine
_SHORTEST_WALL = 1.0  # m


def blank_levels(samples: Samples, floor: float, lines: Floats, starts: Ints) -> Ints:
    """A mask of levels for each strip of the lines."""
    blank = np.zeros(starts[-1], np.int64)
    for sensor, rays in zip(samples.sensors, samples.blank_rays(), strict=True):
        if len(rays):
            _file_blanks(lines, starts, sensor, rays, floor, blank)
    return blank


@compiled("f8[:,:] i8[:] f4[:] f4[:,:] f8 &i8[:]")
def _file_blanks(
    lines: Floats,
    starts: Ints,
    sensor: NDArray[np.float32],
    rays: NDArray[np.float32],
    floor: float,
    blank: Ints,
) -> None:
    for index, line in enumerate(lines):
        u, v = line[NORMAL_X], line[NORMAL_Y]
        x, y = line[X] - sensor[0], line[Y] - sensor[1]
        before, abreast = -(x * u + y * v), -(x * v - y * u)
        if (
            not _SURE_RANGE[0] < before < _SURE_RANGE[1]
            or line[LAST] - line[FIRST] < _SHORTEST_WALL
        ):
            continue
        for k in range(len(rays)):
            inward = -(rays[k, 0] * u + rays[k, 1] * v)
            if inward < _SURE_INCIDENCE or before > _SURE_RANGE[1] * inward:
                continue
            along = abreast + before / inward * (rays[k, 0] * v - rays[k, 1] * u)
            level = level_of(sensor[2] + before / inward * rays[k, 2] - floor, False)
            if level >= 0 and line[FIRST] <= along < line[LAST]:
                blank[starts[index] + int((along - line[FIRST]) / STRIP)] |= 1 << level
