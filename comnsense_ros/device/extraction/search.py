"""Which of a scan's samples get normals, as `device.search` says."""

from __future__ import annotations

import numpy as np

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.boxes import Boxes
from comnsense_ros.device.extraction.normals import Array
from comnsense_ros.device.extraction.samples import Samples

SPARSE = 5  # the first pass of a guided search takes one sample in so many
FLOOR_SAMPLES = 600  # of the first pass, where only the boxes are searched
FILLED = 8  # samples, past which a voxel needs no spare ones
CEILING = 100  # samples of the first pass that must show it; fewer may be a lintel
IN_PLANE = 0.04  # m

# The voxels repeat every 32 m. The lowest layer holds the floor, and the highest all above 2.5 m.
_CELL, _SIDE = 0.125, 256  # m, and cells
_LAYER, _LAYERS, _FLOOR_LAYER = 0.4, 8, 0.1  # m, layers, and m above the floor
_ABOVE_FURNITURE = 5  # the first such layer, from 1.7 m up
_VOXELS = _SIDE * _SIDE * _LAYERS


class Search:
    """It begins with a pass that shows the floor and the ceiling. `walls` may be none."""

    def __init__(self, samples: Samples, walls: Floats, settings: DeviceSettings) -> None:
        self.samples, self._settings = samples, settings
        self.spare: Samples | None = None
        self._way = settings.search
        if samples.planar or (self._way == "guided" and not len(walls)):
            self._way = "everywhere"
        self.boxes = Boxes(walls, settings) if len(walls) and self._way != "everywhere" else None
        strides = {"guided": SPARSE, "hypothesis": len(samples.points) // FLOOR_SAMPLES | 1}
        samples.examine(slice(None, None, strides.get(self._way, 1)))

    @property
    def is_confined(self) -> bool:
        """Nothing outside the boxes is to be reported."""
        return self._way == "hypothesis" and self.boxes is not None

    def find_walls(self, floor: float) -> None:
        if self._way == "hypothesis":
            _search_boxes(self.samples, _voxels(self.samples.points, floor), self.boxes)
        elif self.boxes:
            self._search_guided(self.samples, floor, self.boxes)

    def _search_guided(self, samples: Samples, floor: float, boxes: Boxes) -> None:
        """What is saved on floor and ceiling goes to the least seen parts of the boxes."""
        z, overhead = samples.points[:, 2], samples.facing(-1, 0.95)[:, 2] - floor
        overhead = overhead[overhead > WALL_HEIGHT]
        ceiling = np.percentile(overhead, 90) - IN_PLANE if len(overhead) > CEILING else np.inf
        samples.examine((z > floor + _FLOOR_LAYER) & (z < floor + ceiling))
        voxels = _voxels(samples.points, floor)
        boxes.widen(samples, _high(np.arange(0, len(z), SPARSE), voxels), boxes.widest)
        self.spare = spare = Samples(samples.views[::2], self._settings, spare=True)
        thin = _in_thin_voxels(_voxels(spare.points, floor), voxels)
        spare.examine(boxes.inside(spare, thin))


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
    """A sample with no return is in the floor's layer."""
    voxels = np.zeros(len(points), np.uint32)
    for i in range(len(points)):
        x, y, height = points[i, 0], points[i, 1], points[i, 2] - floor - _FLOOR_LAYER
        if height > 0:
            cell = (int(x / _CELL + 1024) & _SIDE - 1) * _SIDE + (int(y / _CELL + 1024) & _SIDE - 1)
            voxels[i] = cell * _LAYERS + min(int(height * (1 / _LAYER)) + 1, _LAYERS - 1)
    return voxels


@compiled("u4[:] u4[:]")
def _in_thin_voxels(spare: Ints, usual: Ints) -> Ints:
    """The spare samples above the furniture whose voxels have few usual ones."""
    counts = np.zeros(_VOXELS, np.uint8)
    for voxel in usual:
        counts[voxel] += counts[voxel] < FILLED
    chosen, count = np.empty(len(spare) + 1, np.intp), 0
    for i, voxel in enumerate(spare):
        chosen[count] = i
        count += (counts[voxel] < FILLED) & (_ABOVE_FURNITURE <= voxel % _LAYERS < _LAYERS - 1)
    return chosen[:count]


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
