"""Which of a scan's samples get normals, as `device.search` says."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled, subroutine
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.boxes import Boxes
from comnsense_ros.device.extraction.normals import Array
from comnsense_ros.device.extraction.samples import Samples
from comnsense_ros.device.scans.range_views import View

SPARSE = 5  # the first pass of a guided search takes one sample in so many
FLOOR_SAMPLES = 600  # of the first pass, where only the boxes are searched
FILLED = 8  # samples, past which a voxel needs no spare ones
CEILING = 100  # samples of the first pass that must show it; fewer may be a lintel
IN_PLANE = 0.04  # m
ONE_PLANE = 0.9  # the mean length of normals that belong to one plane

# The voxels repeat every 32 m. The lowest layer holds the floor, and the highest all above 2.5 m.
_CELL, _SIDE = 0.125, 256  # m, and cells
_LAYER, _LAYERS, _FLOOR_LAYER = 0.4, 8, 0.1  # m, layers, and m above the floor
_ABOVE_FURNITURE = 5  # the first such layer, from 1.7 m up
_VOXELS = _SIDE * _SIDE * _LAYERS


class Search:
    """It begins with a pass that shows the floor and the ceiling. `walls` may be none."""

    def __init__(self, views: list[View], walls: Floats, settings: DeviceSettings) -> None:
        self._way = settings.search
        if views[0].planar or (self._way == "guided" and not len(walls)):
            self._way = "everywhere"
        self.boxes = Boxes(walls, settings) if len(walls) and self._way != "everywhere" else None
        count = len(views) * min(settings.samples_per_frame, views[0].depth.size)
        strides = {"guided": SPARSE, "hypothesis": count // FLOOR_SAMPLES | 1, "everywhere": 1}
        self.stride = strides[self._way]
        self.samples = Samples(views, settings, self.stride)
        self.spare: Samples | None = None

    @property
    def is_confined(self) -> bool:
        """Nothing outside the boxes is to be reported."""
        return self._way == "hypothesis" and self.boxes is not None

    def find_walls(self, floor: float, overhead: Floats) -> None:
        """`overhead` are the heights above the floor of the first pass's downward surfaces."""
        if self._way == "hypothesis":
            _search_boxes(self.samples, _voxels(self.samples.points, floor), self.boxes)
        elif self.boxes:
            self._search_guided(self.boxes, floor, overhead[overhead > WALL_HEIGHT])

    def _search_guided(self, boxes: Boxes, floor: float, overhead: Floats) -> None:
        """Floor, ceiling and known planes need no more normals. Thin parts of boxes get spares."""
        samples, ceiling, rank = self.samples, np.inf, len(overhead) * 9 // 10
        if len(overhead) > CEILING:
            ceiling = floor + np.partition(overhead, rank)[rank] - IN_PLANE
        voxels = _voxels(samples.points, floor)
        views = samples.starts, samples.sensors
        unknown, thin = _share_planes(samples.points, *views, voxels, ceiling, samples.normals)
        samples.examine(unknown)
        boxes.widen(samples, _high(np.arange(0, len(voxels), SPARSE), voxels), boxes.widest)
        self.spare = samples.beside(boxes.inside(samples, thin))


def _search_boxes(samples: Samples, voxels: Ints, boxes: Boxes | None) -> None:
    """One sample a voxel is examined, and lends its normal to the others in its plane."""
    leaders, chosen = _leaders(samples.points, samples.starts, samples.sensors, voxels)
    samples.forget_normals()
    if boxes:
        for by in 1, 2, boxes.widest, 0:
            inside = boxes.inside(samples, chosen)
            samples.examine(inside)
            boxes.widen(samples, _high(inside, voxels), by)
        chosen = boxes.inside(samples, chosen)
    samples.examine(chosen)
    _lend_normals(samples.points, samples.normals, voxels, leaders)


def _high(chosen: Ints, voxels: Ints) -> Ints:
    layers = voxels[chosen] % _LAYERS
    return chosen[(layers >= _ABOVE_FURNITURE) & (layers < _LAYERS - 1)]


@compiled("f4[:,:] f8")
def _voxels(points: Array, floor: float) -> Ints:
    """Voxel 0 takes the floor's layer, and each sample with no return."""
    voxels, flat, single = np.empty(len(points), np.uint32), points.reshape(-1), np.float32
    bottom = single(floor + _FLOOR_LAYER)
    for i in range(len(points)):
        height = flat[3 * i + 2] - bottom
        is_above = height > 0
        x = np.int32(flat[3 * i] * single(1 / _CELL) + single(1024) if is_above else single(0))
        y = np.int32(flat[3 * i + 1] * single(1 / _CELL) + single(1024) if is_above else single(0))
        layer = height * single(1 / _LAYER) + single(1) if is_above else single(0)
        cell = (x & _SIDE - 1) * _SIDE + (y & _SIDE - 1)
        voxels[i] = cell * _LAYERS + np.int32(min(layer, single(_LAYERS - 1)))
    return voxels


@compiled("f4[:,:] i8[:] f4[:,:] u4[:] f8 &f4[:,:]")
def _share_planes(
    points: Array, starts: Ints, sensors: Array, voxels: Ints, ceiling: float, normals: Array
) -> tuple[Ints, Ints]:
    """Where the first pass found one plane in a voxel, the samples that lie in it take its normal.

    It returns the other samples between floor and ceiling, and those of them that lie above the
    furniture, in voxels with few samples.
    """
    slots, planes = _planes(points, normals, voxels)
    counts, count = np.zeros(_VOXELS, np.uint8), 0
    unknown, thin = np.empty(len(points) + 1, np.intp), np.empty(len(points) + 1, np.intp)
    for view in range(len(sensors)):
        sensor_x, sensor_y, sensor_z = sensors[view, 0], sensors[view, 1], sensors[view, 2]
        for i in range(np.uintp(starts[view]), np.uintp(starts[view + 1])):
            voxel, x, y, z = voxels[i], points[i, 0], points[i, 1], points[i, 2]
            if (voxel == 0) | (z >= ceiling):
                continue
            counts[voxel] += counts[voxel] < FILLED
            slot = slots[voxel]
            u, v, w, offset = planes[slot, 0], planes[slot, 1], planes[slot, 2], planes[slot, 3]
            is_facing = u * sensor_x + v * sensor_y + w * sensor_z > offset
            is_on_it = is_facing & (abs(u * x + v * y + w * z - offset) < IN_PLANE)
            if is_on_it:
                normals[i, 0], normals[i, 1], normals[i, 2] = u, v, w
            unknown[np.uintp(count)] = i
            count += not is_on_it
    few = 0
    for sample in unknown[:count]:
        voxel, thin[np.uintp(few)] = voxels[np.uintp(sample)], sample
        is_high = (voxel % _LAYERS >= _ABOVE_FURNITURE) & (voxel % _LAYERS < _LAYERS - 1)
        few += is_high & (counts[voxel] < FILLED)
    return unknown[:count], thin[:few]


@subroutine
def _planes(points: Array, normals: Array, voxels: Ints) -> tuple[Ints, Array]:
    """Each voxel's row in a table of unit normals and offsets, which is zeros for no plane."""
    slots, used = np.zeros(_VOXELS, np.uint16), 1
    sums = np.zeros((min(len(points) // SPARSE + 2, 2**16), 8), np.float32)
    for i in range(0, len(points), SPARSE):
        voxel = voxels[i]
        if voxel and not slots[voxel] and used < len(sums):
            slots[voxel], used = used, used + 1
        slot = slots[voxel]
        if not slot:
            continue
        if normals[i, 0] == normals[i, 1] == normals[i, 2] == 0:
            sums[slot, 6] += 1
            continue
        for axis in range(3):
            sums[slot, axis] += normals[i, axis]
            sums[slot, 3 + axis] += points[i, axis]
        sums[slot, 7] += 1
    planes = np.zeros((used, 4), np.float32)
    for row in range(1, used):
        rough, flat = sums[row, 6], sums[row, 7]
        length = np.sqrt(sums[row, 0] ** 2 + sums[row, 1] ** 2 + sums[row, 2] ** 2)
        if flat > rough and length > ONE_PLANE * flat:
            for axis in range(3):
                planes[row, axis] = sums[row, axis] / length
                planes[row, 3] += planes[row, axis] * sums[row, 3 + axis] / flat
    return slots, planes


@compiled("f4[:,:] i8[:] f4[:,:] u4[:]")
def _leaders(points: Array, starts: Ints, sensors: Array, voxels: Ints) -> tuple[Ints, Ints]:
    """Each voxel's sample from the nearest range or -1, and those between floor and ceiling."""
    leaders, squares = np.full(_VOXELS, -1, np.int32), np.empty(len(points), np.float32)
    for view in range(len(sensors)):
        for i in range(starts[view], starts[view + 1]):
            squares[i] = (points[i, 0] - sensors[view, 0]) ** 2 + (
                points[i, 1] - sensors[view, 1]
            ) ** 2
            leader = leaders[voxels[i]]
            if 0 < voxels[i] % _LAYERS < _LAYERS - 1 and (
                leader < 0 or squares[i] < squares[leader]
            ):
                leaders[voxels[i]] = i
    return leaders, np.flatnonzero(leaders[voxels] == np.arange(len(voxels)))


@compiled("f4[:,:] &f4[:,:] u4[:] i4[:]")
def _lend_normals(points: Array, normals: Array, voxels: Ints, leaders: Ints) -> None:
    for i in range(len(points)):
        leader = leaders[voxels[i]]
        if leader >= 0:
            off = 0.0
            for axis in range(3):
                off += (points[i, axis] - points[leader, axis]) * normals[leader, axis]
            for axis in range(3):
                normals[i, axis] = normals[leader, axis] if abs(off) < IN_PLANE else 0
