"""Where a range image jumps from an object to what lies behind it (Steder et al., ICRA 2011)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.vectors import (
    minus,
    plane_normal,
    put,
    row,
    squared_distance,
    unit,
)
from comnsense_ros.quality.features.range_image import RangeImage

REACH = 3
"""A jump may be spread over this many cells."""
LEAST_SCORE = 0.8
NEIGHBOURS = 9
"""Of a 5 by 5 window, as many lie on the surface even at the tip of a corner."""
SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))
"""These are steps in rows and columns. A side's opposite is its index with the last bit flipped."""


@dataclass(frozen=True, eq=False)
class Borders:
    normals: Floats
    """They are (cells, 3), and zero where unknown."""
    outward: Floats
    """It is (cells, 3), and points off an object on its border. Elsewhere it is zero."""
    usable: Bools
    """A usable cell has a point that is neither in a border's shadow nor in the veil before it."""


def find_borders(image: RangeImage) -> Borders:
    spacing, normals = _local_surfaces(image.cells, image.height, image.width)
    jumps = _jump_scores(image.cells, spacing, image.height, image.width)
    usable = np.isfinite(image.cells[:, 0])
    outward = np.zeros_like(image.cells)
    _classify(jumps, image.rays, usable, outward)
    return Borders(normals, outward, usable)


@compiled("f8[:,:] i8 i8")
def _local_surfaces(cells: Floats, height: int, width: int) -> tuple[Floats, Floats]:
    """It finds each cell's typical distance to neighbours on its own surface, and the normal."""
    spacing, normals = np.zeros(len(cells)), np.zeros((len(cells), 3))
    window, distances = np.zeros((25, 3)), np.zeros(25)
    for cell in range(len(cells)):
        if math.isnan(cells[cell, 0]):
            continue
        y, x = divmod(cell, width)
        count = 0
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                point = row(cells, v * width + u)
                if not math.isnan(point[0]):
                    put(window, count, point)
                    distances[count] = squared_distance(point, row(cells, cell))
                    count += 1
        # Counting ranks has no branches to mispredict, which sorting has.
        typical = 0.0
        for index in range(count):
            nearer = 0
            for other in range(count):
                nearer += distances[other] < distances[index]
            typical = max(typical, distances[index] if nearer < NEIGHBOURS else 0.0)
        kept = 0
        for index in range(count):
            if distances[index] <= 4 * typical:
                put(window, kept, row(window, index))
                kept += 1
        if kept >= 3:
            spacing[cell] = math.sqrt(typical)
            put(normals, cell, plane_normal(window, kept))
    return spacing, normals


@compiled("f8[:,:] f8[:] i8 i8")
def _jump_scores(cells: Floats, spacing: Floats, height: int, width: int) -> Floats:
    """A [side, row, column] is near 1 before a step away from the sensor, -1 before one to it."""
    scores = np.zeros((len(SIDES), height, width))
    for side in range(len(SIDES)):
        down, right = SIDES[side]
        for cell in range(len(cells)):
            if spacing[cell] == 0:
                continue
            y, x = divmod(cell, width)
            a = b = c = 0.0
            count = 0
            for step in range(1, REACH + 1):
                v, u = y + step * down, x + step * right
                if 0 <= v < height and 0 <= u < width and spacing[v * width + u] > 0:
                    point = row(cells, v * width + u)
                    a, b, c, count = a + point[0], b + point[1], c + point[2], count + 1
            if count:
                here, beyond, sensor = (
                    row(cells, cell),
                    (a / count, b / count, c / count),
                    (0.0,) * 3,
                )
                score = max(0.0, 1 - spacing[cell] / math.sqrt(squared_distance(here, beyond)))
                farther = squared_distance(beyond, sensor) > squared_distance(here, sensor)
                scores[side, y, x] = score if farther else -score
    return scores


@compiled("f8[:,:,:] f8[:,:] &b1[:] &f8[:,:]")
def _classify(jumps: Floats, rays: Floats, usable: Bools, outward: Floats) -> None:
    """An object's border is the strongest jump of its line that has a shadow behind it."""
    _, height, width = jumps.shape
    for side in range(len(SIDES)):
        down, right = SIDES[side]
        stride = down * width + right
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                score = jumps[side, y, x]
                if score < LEAST_SCORE / 2 or score < jumps[side, y - down, x - right]:
                    continue
                if score < jumps[side, y + down, x + right]:
                    continue
                # A border continues in the cells around; noise does not.
                around = -score
                for v in range(y - 1, y + 2):
                    for u in range(x - 1, x + 2):
                        around += jumps[side, v, u]
                score += max(around, 0.0) / 16 * (1 - score)

                shadow, depth = 0, 0.0
                for step in range(1, REACH + 1):
                    v, u = y + step * down, x + step * right
                    if 0 <= v < height and 0 <= u < width and jumps[side ^ 1, v, u] < depth:
                        shadow, depth = step, jumps[side ^ 1, v, u]
                if shadow == 0 or score * max(0.9, 1 - (1 + depth) ** 3) < LEAST_SCORE:
                    continue
                cell = y * width + x
                for step in range(1, shadow + 1):
                    usable[cell + step * stride] = False
                inward = unit(minus(row(rays, cell), row(rays, cell + stride)))
                put(outward, cell, minus(row(outward, cell), inward))
