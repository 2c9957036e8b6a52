"""Where a depth camera looked at a wall and got no return, as from glass."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.device.extraction.columns import NORMAL_X, NORMAL_Y, X, Y, level_of
from comnsense_ros.device.extraction.elevations import STRIP
from comnsense_ros.device.extraction.lines import FIRST, LAST
from comnsense_ros.device.extraction.normals import Array
from comnsense_ros.device.extraction.samples import Samples

_SURE_RANGE = (0.6, 4.5)  # m, within which any depth camera gets a return from a wall
_SURE_INCIDENCE = 0.45  # cosine
_SHORTEST_WALL = 1.0  # m


def blank_levels(samples: Samples, floor: float, lines: Floats, starts: Ints) -> Ints:
    """A mask of levels for each strip of the lines."""
    blank, ends = np.zeros(starts[-1], np.int64), np.array(samples.blank_starts)
    _file_blanks(lines, starts, samples.sensors, samples.blanks, ends, floor, blank)
    return blank


@compiled("f8[:,:] i8[:] f4[:,:] f4[:,:] i8[:] f8 &i8[:]")
def _file_blanks(
    lines: Floats, starts: Ints, sensors: Array, rays: Array, ends: Ints, floor: float, blank: Ints
) -> None:
    for view in range(len(sensors)):
        xs, ys, zs = _unit_rays(rays, ends[view], ends[view + 1])
        is_sure = np.empty(len(xs), np.bool_)
        for line in range(len(lines)):
            u, v = np.float32(lines[line, NORMAL_X]), np.float32(lines[line, NORMAL_Y])
            x, y = lines[line, X] - sensors[view, 0], lines[line, Y] - sensors[view, 1]
            before, abreast = np.float32(-(x * u + y * v)), -(x * v - y * u)
            first = np.float32(lines[line, FIRST] - abreast)
            last = np.float32(lines[line, LAST] - abreast)
            if not _SURE_RANGE[0] < before < _SURE_RANGE[1] or last - first < _SHORTEST_WALL:
                continue
            least, count = (
                np.float32(max(_SURE_INCIDENCE, float(before) / _SURE_RANGE[1])),
                np.int32(0),
            )
            for k in range(len(xs)):  # with no branch, it becomes vector instructions
                inward, across = -(xs[k] * u + ys[k] * v), (xs[k] * v - ys[k] * u) * before
                hits = (inward >= least) & (first * inward <= across) & (across < last * inward)
                is_sure[k], count = hits, np.int32(count + hits)
            for k in range(len(xs) if count else 0):
                if is_sure[k]:
                    reach = before / -(xs[k] * u + ys[k] * v)
                    level = level_of(sensors[view, 2] + reach * zs[k] - floor, False)
                    strip = int((reach * (xs[k] * v - ys[k] * u) - first) * (1 / STRIP))
                    if level >= 0:
                        blank[min(starts[line] + strip, starts[line + 1] - 1)] |= 1 << level


@subroutine
def _unit_rays(rays: Array, first: int, end: int) -> tuple[Array, Array, Array]:
    units = np.empty((3, end - first), np.float32)
    for k in range(end - first):
        at = np.uintp(first + k)
        x, y, z = rays[at, 0], rays[at, 1], rays[at, 2]
        scale = np.float32(1) / np.sqrt(x * x + y * y + z * z)
        units[0, k], units[1, k], units[2, k] = x * scale, y * scale, z * scale
    return units[0], units[1], units[2]
