"""A coarse outline of the floor that rays passed over."""

from __future__ import annotations

import math
from collections.abc import Sequence

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS
from comnsense_ros.device.extraction.samples import Samples

CELL = 0.1  # m
MARGIN = 0.12  # m that a ray stops short, so that noise opens no wall
TOLERANCE = 0.14  # m
MIN_AREA = 0.6  # m2 of an outline or a hole
MIN_RAYS = 2
LASER_HIT = 4  # beams that one return outweighs, so that stray ones open no wall
RAYS_A_VIEW = 360


def free_floor(sensors: Sequence[Samples], floor: float, reach: float) -> tuple[Floats, ...]:
    """Anticlockwise outlines and clockwise holes. `reach` bounds every point's coordinates."""
    half = math.ceil(reach / CELL) + 4
    crossed = np.zeros((2 * half, 2 * half), np.int32)
    for samples in sensors:
        _cast(samples.points, samples.starts, samples.sensors, floor, samples.planar, crossed)
    rows, columns = np.flatnonzero(crossed.any(axis=1)), np.flatnonzero(crossed.any(axis=0))
    if not len(rows):
        return ()
    free = crossed[rows[0] - 2 : rows[-1] + 3, columns[0] - 2 : columns[-1] + 3] >= MIN_RAYS
    corner = np.array([columns[0], rows[0]]) - 2 - half + 0.5
    contours = contourpy.contour_generator(z=_without_slivers(free)).lines(0.5)
    rings = []
    for contour in contours:
        if len(contour) > 8:
            outline = shapely.linestrings((np.asarray(contour) + corner) * CELL)
            ring = shapely.get_coordinates(
                shapely.simplify(outline, TOLERANCE, preserve_topology=False)
            )
            if len(ring) > 3 and shapely.Polygon(ring).area >= MIN_AREA:
                rings.append(ring[:-1])
    return tuple(rings)


def _without_slivers(free: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Keep what a square of three cells fits in: single rays cost bytes and tell little."""
    core = free[:-2] & free[1:-1] & free[2:]
    core = np.pad(core[:, :-2] & core[:, 1:-1] & core[:, 2:], 2)
    core = core[:-2] | core[1:-1] | core[2:]
    return (core[:, :-2] | core[:, 1:-1] | core[:, 2:]).astype(np.float32)


@compiled
def _cast(
    points: NDArray[np.float32],
    starts: Ints,
    sensors: NDArray[np.float32],
    floor: float,
    planar: bool,
    crossed: NDArray[np.int32],
) -> None:
    """Seen from above, only the longest ray of each bearing matters."""
    half = len(crossed) // 2
    for view, sensor in enumerate(sensors):
        longest = np.zeros((RAYS_A_VIEW * 2, 3), np.float32)
        for i in range(starts[view], starts[view + 1]):
            x, y = points[i, 0] - sensor[0], points[i, 1] - sensor[1]
            if x == x and (planar or -0.3 < points[i, 2] - floor < LEVEL * LEVELS + 1):
                # Rises with the bearing like an arc tangent, at a fraction of its cost.
                quarter = x / (abs(x) + abs(y) + 1e-6)
                at = int((1 - quarter if y > 0 else 3 + quarter) * (RAYS_A_VIEW / 4))
                if x * x + y * y > longest[at, 2]:
                    longest[at, 0], longest[at, 1], longest[at, 2] = x, y, x * x + y * y
        for ray in longest:
            if ray[2] > MARGIN * MARGIN:
                length = math.sqrt(ray[2])
                u, v = ray[0] / length * 0.7, ray[1] / length * 0.7
                x, y = sensor[0] / CELL + half, sensor[1] / CELL + half
                for step in range(int((length - MARGIN) / CELL / 0.7) + 1):
                    crossed[int(y + step * v), int(x + step * u)] += 1
                if planar:
                    crossed[int(y + ray[1] / CELL), int(x + ray[0] / CELL)] -= LASER_HIT
