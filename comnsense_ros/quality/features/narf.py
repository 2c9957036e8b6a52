"""NARF key points (Steder et al., ICRA 2011): steady places near changes in two directions."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.vectors import (
    covariance,
    cross,
    dot,
    eigenvalues,
    eigenvector,
    put,
    row,
    squared_distance,
    unit,
)
from comnsense_ros.quality.features.borders import find_borders
from comnsense_ros.quality.features.range_image import RangeImage

LEAST_CHANGE = 0.2
LEAST_INTEREST = 0.45
KEEP_OFF = 0.25
"""This is the share of the support's radius within which a change makes a place unsteady."""
SEPARATION = 0.25
"""Key points lie this share of the support size apart."""
DIRECTIONS = 18
WIDEST_REACH = 24
"""This many cells bound the work for surfaces right in front of the sensor."""


def key_points(image: RangeImage, support: float) -> Ints:
    """It returns their cells, most interesting first. `support` is the diameter around each."""
    borders = find_borders(image)
    strength, direction = _surface_changes(
        borders.normals, borders.outward, borders.usable, image.rays, image.width, image.up
    )
    interest = _interest(
        image.cells, borders.usable, strength, direction, image.width, image.steps, support / 2
    )
    peaks = _local_maxima(interest.reshape(image.height, image.width))
    peaks = peaks[np.argsort(-interest[peaks], kind="stable")]
    return peaks[_spread_out(image.cells[peaks], SEPARATION * support)]


@compiled("f8[:,:] f8[:,:] b1[:] f8[:,:] i8 i8")
def _surface_changes(
    normals: Floats, outward: Floats, usable: Bools, rays: Floats, width: int, up: int
) -> tuple[Floats, Ints]:
    """It finds how much the surface changes at each cell, and in which direction across the view.

    A border counts 1. Elsewhere it is the main curvature: the spread of the normals around.
    """
    height = len(normals) // width
    strength, direction = np.zeros(len(normals)), np.zeros(len(normals), dtype=np.int64)
    window = np.zeros((25, 3))
    vertical = (1.0 * (up == 0), 1.0 * (up == 1), 1.0 * (up == 2))
    for cell in range(len(normals)):
        if not usable[cell]:
            continue
        y, x = divmod(cell, width)
        own = row(outward, cell)
        on_border = dot(own, own) > 0.5
        count = 0
        a = b = c = 0.0
        for v in range(max(y - 2, 0), min(y + 3, height)):
            for u in range(max(x - 2, 0), min(x + 3, width)):
                other = v * width + u
                off = row(outward, other)
                if on_border and dot(off, off) > 0.5 and dot(off, own) > -0.5:
                    a, b, c, count = a + off[0], b + off[1], c + off[2], count + 1
        if count >= 3:
            strength[cell], change = 1.0, (a, b, c)
        else:
            count = 0
            for down in range(-1, 2):
                for right in range(-1, 2):
                    for step in range(1, 3 if down or right else 1):
                        v, u = y + step * down, x + step * right
                        if not (0 <= v < height and 0 <= u < width and usable[v * width + u]):
                            break
                        normal = row(normals, v * width + u)
                        if dot(normal, normal) > 0.5:
                            put(window, count, normal)
                            count += 1
            if count < 3:
                continue
            spread = covariance(window, count)
            if spread[0] + spread[3] + spread[5] < LEAST_CHANGE**2:
                continue
            largest = eigenvalues(spread)[0]
            strength[cell], change = math.sqrt(largest), eigenvector(spread, largest)
        aside = unit(cross(vertical, row(rays, cell)))
        angle = math.atan2(dot(change, cross(row(rays, cell), aside)), dot(change, aside))
        direction[cell] = round(angle / math.pi * DIRECTIONS) % DIRECTIONS
    return strength, direction


@compiled("f8[:,:] b1[:] f8[:] i8[:] i8 f8*2 f8")
def _interest(
    cells: Floats,
    usable: Bools,
    strength: Floats,
    direction: Ints,
    width: int,
    steps: tuple[float, float],
    radius: float,
) -> Floats:
    """Changes are few, so each is handed to the cells that it reaches."""
    height = len(cells) // width
    strongest, unsteady = np.zeros((len(cells), DIRECTIONS)), np.zeros(len(cells))
    for source in range(len(cells)):
        if strength[source] < LEAST_CHANGE:
            continue
        y, x = divmod(source, width)
        point = row(cells, source)
        angle = radius / math.sqrt(dot(point, point))
        rows = min(int(angle / steps[0]) + 1, WIDEST_REACH)
        columns = min(int(angle / steps[1]) + 1, WIDEST_REACH)
        for v in range(max(y - rows, 0), min(y + rows + 1, height)):
            for u in range(max(x - columns, 0), min(x + columns + 1, width)):
                cell = v * width + u
                if not usable[cell]:
                    continue
                away = math.sqrt(squared_distance(point, row(cells, cell))) / radius
                adjacent = abs(v - y) < 2 and abs(u - x) < 2
                weight = strength[source] * (1.0 if adjacent else 1 - away)
                strongest[cell, direction[source]] = max(strongest[cell, direction[source]], weight)
                unsteady[cell] = max(unsteady[cell], strength[source] * (1 - away / KEEP_OFF))

    interest = np.zeros(len(cells))
    for cell in range(len(cells)):
        best = 0.0
        for first in range(DIRECTIONS):
            # The stronger of a pair that counts is at least this strong.
            if strongest[cell, first] < LEAST_INTEREST:
                continue
            for second in range(DIRECTIONS):
                apart = min(abs(first - second), DIRECTIONS - abs(first - second))
                best = max(best, strongest[cell, first] * strongest[cell, second] * apart)
        interest[cell] = (1 - unsteady[cell] / 2) ** 2 * math.sqrt(best * 2 / DIRECTIONS)
    return interest


def _local_maxima(interest: Floats) -> Ints:
    padded = np.pad(interest, 1)
    rows = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
    around = np.maximum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]])
    return np.flatnonzero((interest >= around) & (interest >= LEAST_INTEREST))


@compiled("f8[:,:] f8")
def _spread_out(points: Floats, separation: float) -> Bools:
    """It says which points have no earlier one, itself kept, within `separation`."""
    kept = np.zeros(len(points), dtype=np.bool_)
    for index in range(len(points)):
        kept[index] = True
        for earlier in range(index):
            near = squared_distance(row(points, index), row(points, earlier)) < separation**2
            if near and kept[earlier]:
                kept[index] = False
                break
    return kept
