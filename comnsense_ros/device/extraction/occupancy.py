"""Where a scan's rays passed and where they ended: its free floor and its obstacles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, Point, left_of
from comnsense_ros.core.geometry.raster import Grid, dilated
from comnsense_ros.core.geometry.segments import directions_of, ends_of
from comnsense_ros.core.model.report import OBSTACLE_CELL, Face
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS
from comnsense_ros.device.extraction.samples import Samples

CELL = OBSTACLE_CELL
MARGIN = 0.12  # m that a ray stops short, so that noise opens no wall
TOLERANCE = 0.14  # m
MIN_AREA = 0.6  # m2 of an outline or a hole
MIN_RAYS = 2
LASER_HIT = 4  # beams that one return outweighs, so that stray ones open no wall
RAYS_A_VIEW = 360
BODY = (0.2, 1.7)  # m above the floor: what stands there is in the way
SHARP_RANGE = 4.0  # m within which a depth camera's noise stays under a cell
_BORDER = 4  # cells
_STEP = 0.7  # cells along a ray
_FIXED = 2.0**32  # a cell, in the fixed-point numbers that step along a ray


@dataclass(frozen=True, eq=False)
class Occupancy:
    """Two masks of cells, with an empty border."""

    corner: Floats
    free: Bools
    struck: Bools

    def free_rings(self) -> tuple[Floats, ...]:
        """Anticlockwise outlines and clockwise holes. Single rays cost bytes and tell little."""
        core = _filled_squares(self.free)
        rows, columns = (np.flatnonzero(core.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return ()
        wide = dilated(core[rows[0] - 2 : rows[-1] + 3, columns[0] - 2 : columns[-1] + 3])
        corner, rings = self.corner + (np.array([columns[0], rows[0]]) - 1.5) * CELL, []
        for contour in contourpy.contour_generator(z=wide, corner_mask=False).lines(0.5):
            if len(contour) > 8:
                outline = shapely.linestrings(np.asarray(contour) * CELL + corner)
                ring = shapely.get_coordinates(
                    shapely.simplify(outline, TOLERANCE, preserve_topology=False)
                )
                if len(ring) > 3 and shapely.Polygon(ring).area >= MIN_AREA:
                    rings.append(ring[:-1])
        return tuple(rings)

    def obstacles(self, faces: Sequence[Face]) -> Floats:
        """The centres of the struck cells that no face accounts for."""
        rows, columns = np.nonzero(self.struck & ~dilated(self._grid.stroke(ends_of(faces))))
        return self._grid.centres(rows, columns)

    def walled(self, walls: Sequence[Face]) -> Occupancy:
        """Clear the free cells under walls, which a camera's noisy rays would wear through."""
        ends = ends_of(walls)
        behind = ends - CELL * left_of(directions_of(ends))[:, None]
        return replace(self, free=self.free & ~self._grid.stroke(np.concatenate([ends, behind])))

    @property
    def _grid(self) -> Grid:
        rows, columns = self.struck.shape
        return Grid(self.corner, CELL, (rows, columns))


def cast_rays(sensors: Sequence[Samples], floor: float) -> Occupancy:
    spots = [one for own in sensors for one in (own.ray_ends, own.sensors)]
    low, high = np.array([_bounds(one) for one in spots], np.float64).transpose(1, 0, 2)
    first = np.floor(low.min(axis=0) / CELL) - _BORDER
    width, height = (np.ceil(high.max(axis=0) / CELL) - first + _BORDER).astype(np.intp)
    passed, struck = np.zeros((height, width), np.int32), np.zeros((height, width), bool)
    for own in sensors:
        crossed, ended = np.zeros((2, height, width), np.int32)
        _cast(own.ray_ends, own.starts, own.sensors, floor, own.planar, first * CELL, crossed)
        _count_ends(own.points, own.starts, own.sensors, floor, own.planar, first * CELL, ended)
        # A laser's beams lie in one plane, so those that pass a cell speak against its returns.
        outweighed = crossed > LASER_HIT * ended if own.planar else False
        struck |= (ended >= MIN_RAYS) & ~np.asarray(outweighed)
        passed += crossed - LASER_HIT * ended if own.planar else crossed
    if not sensors[0].planar:
        struck = _filled_pairs(struck)
    return Occupancy(first * CELL, passed >= MIN_RAYS, struck)


def _filled_squares(mask: Bools) -> Bools:
    """The centres of the squares of three cells that the mask fills."""
    core = mask[:-2] & mask[1:-1] & mask[2:]
    return np.pad(core[:, :-2] & core[:, 1:-1] & core[:, 2:], 1)


def _filled_pairs(mask: Bools) -> Bools:
    """Remove lone cells, which are a camera's flying pixels."""
    beside = np.pad(mask[:-2, 1:-1] | mask[2:, 1:-1] | mask[1:-1, :-2] | mask[1:-1, 2:], 1)
    return mask & beside


@compiled("f4[:,:]")
def _bounds(points: NDArray[np.float32]) -> tuple[Point, Point]:
    left = right = bottom = top = np.float32(0)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]  # a NaN fails each comparison
        left, right = x if x < left else left, x if x > right else right
        bottom, top = y if y < bottom else bottom, y if y > top else top
    return (float(left), float(bottom)), (float(right), float(top))


@compiled("f4[:,:] i8[:] f4[:,:] f8 b1 f8[:] &i4[:,:]")
def _count_ends(
    points: NDArray[np.float32],
    starts: Ints,
    sensors: NDArray[np.float32],
    floor: float,
    planar: bool,
    corner: Floats,
    ended: NDArray[np.int32],
) -> None:
    """Count the returns in each cell: each of a laser's, and a camera's once a view."""
    last_view = np.full(ended.shape, -1, np.int32)
    left, bottom = corner[0], corner[1]
    for view in range(len(sensors)):
        sensor_x, sensor_y = sensors[view, 0], sensors[view, 1]
        for i in range(np.uintp(starts[view]), np.uintp(starts[view + 1])):
            x, y, height = points[i, 0], points[i, 1], points[i, 2] - floor
            is_sharp = (x - sensor_x) ** 2 + (y - sensor_y) ** 2 < SHARP_RANGE**2
            if (planar & (x == x)) | (is_sharp & (BODY[0] < height) & (height < BODY[1])):
                row = np.uintp(int((y - bottom) * (1 / CELL)))
                column = np.uintp(int((x - left) * (1 / CELL)))
                ended[row, column] += planar | (last_view[row, column] != view)
                last_view[row, column] = view


@compiled("f4[:,:] i8[:] f4[:,:] f8 b1 f8[:] &i4[:,:]")
def _cast(
    points: NDArray[np.float32],
    starts: Ints,
    sensors: NDArray[np.float32],
    floor: float,
    planar: bool,
    corner: Floats,
    crossed: NDArray[np.int32],
) -> None:
    """Count the rays that cross each cell, taking the longest of each view's bearing."""
    single, flat, cells = np.float32, points.reshape(-1), crossed.reshape(-1)
    low, high = single(floor - 0.3), single(floor + LEVEL * LEVELS + 1)
    longest, width = np.zeros(RAYS_A_VIEW + 1, np.uint64), crossed.shape[1]
    for view in range(len(sensors)):
        sensor_x, sensor_y = sensors[view, 0], sensors[view, 1]
        own = flat[3 * starts[view] : 3 * starts[view + 1]]
        squares, bearings = np.empty(len(own) // 3, single), np.empty(len(own) // 3, np.uint32)
        for i in range(len(squares)):
            x, y, z = own[3 * i] - sensor_x, own[3 * i + 1] - sensor_y, own[3 * i + 2]
            counts = (x == x) & (planar | ((low < z) & (z < high)))
            x, y = x if counts else single(0), y if counts else single(0)
            # Rises with the bearing like an arc tangent, at a fraction of its cost.
            quarter = x / (abs(x) + abs(y) + single(1e-6))
            quarters = single(1) - quarter if y > 0 else single(3) + quarter
            squares[i], bearings[i] = x * x + y * y, np.int32(quarters * single(RAYS_A_VIEW / 4))
        # A positive float's bits sort as it does, so one maximum finds a ray and its index.
        for i, bits in enumerate(squares.view(np.uint32)):
            longest[bearings[i]] = max(longest[bearings[i]], np.uint64(np.int64(bits) << 32 | i))
        for bearing in range(len(longest)):
            i = int(np.int64(longest[bearing]) & 0xFFFFFFFF)
            if longest[bearing] and squares[i] > MARGIN * MARGIN:
                length = math.sqrt(squares[i])
                u = int((own[3 * i] - sensor_x) / length * _STEP * _FIXED)
                v = int((own[3 * i + 1] - sensor_y) / length * _STEP * _FIXED)
                column = int((sensor_x - corner[0]) * (_FIXED / CELL))
                row = int((sensor_y - corner[1]) * (_FIXED / CELL))
                for _ in range(int((length - MARGIN) * (1 / CELL / _STEP)) + 1):
                    cells[np.uintp((row >> 32) * width + (column >> 32))] += 1
                    column, row = column + u, row + v
            longest[bearing] = 0
