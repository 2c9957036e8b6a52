"""What lasers, cameras, scanners and draughtsmen make of a scene, as a device's reports."""

# ruff: noqa: NPY002
# Compiled loops have a random state of their own, which only the legacy calls reach.

from __future__ import annotations

import math
from dataclasses import replace

import numba
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Pose2, as_point, left_of
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.geometry.segments import directions_of
from comnsense_ros.core.model.frames import MapTile
from comnsense_ros.core.model.report import Opening, OpeningKind, PlacedScan, Report
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.device.extraction.map_tiles import read_map_tile
from comnsense_ros.recordings.maps.grid import without_backdrop
from training.scene import PIXEL, WALL, Part, Scene

SENSORS = {"map": 0.35, "log": 0.18, "drawing": 0.1, "slice": 0.1, "camera": 0.15, "cloud": 0.12}
"""A slice is a level cut through a mesh, above the low furniture."""
_EYE = 15  # dm


@numba.njit(cache=True)
def _cast(solid, mirror, views, errors, rays, reach, noise, clears, hits, misses):
    """Rays run through the true scene, and are drawn from poses that are a little wrong."""
    side = len(solid)
    for view in range(len(views)):
        first = np.random.random()
        for ray in range(rays):
            angle = (ray + first) * 2 * math.pi / rays
            (x, y), u, v, length = views[view], math.cos(angle), math.sin(angle), -1.0
            for step in range(reach):
                if not (0 <= x + u < side and 0 <= y + v < side):
                    break
                if mirror[int(y + v), int(x + u)]:
                    u, v = (-u, v) if mirror[int(y), int(x + u)] else (u, -v)
                    continue
                x, y = x + u, y + v
                if solid[int(y), int(x)] or solid[int(y - v / 2), int(x - u / 2)]:
                    length = step + 0.8 + np.random.normal(0, noise)
                    break
            if length < 0 and np.random.random() > clears:
                continue
            x, y = views[view, 0] + errors[view, 0], views[view, 1] + errors[view, 1]
            u, v = math.cos(angle + errors[view, 2]), math.sin(angle + errors[view, 2])
            for step in range(int(length) if length >= 0 else min(reach, 140)):
                if 0 <= x + step * u < side and 0 <= y + step * v < side:
                    misses[int(y + step * v), int(x + step * u)] += 1
            if length >= 0 and 0 <= x + length * u < side and 0 <= y + length * v < side:
                hits[int(y + length * v), int(x + length * u)] += 1


@numba.njit(cache=True)
def _seed(seed):
    np.random.seed(seed)


def _field(rng: Generator, side: int, metres: float) -> Floats:
    """Smooth noise, about standard normal, with features of the given size."""
    count = int(side * PIXEL / metres) + 2
    spots = np.linspace(0, count - 1, side)
    weights = np.maximum(1 - np.abs(spots[:, None] - np.arange(count)), 0).astype(np.float32)
    return 1.5 * weights @ rng.standard_normal((count, count), np.float32) @ weights.T


class Survey:
    """One visit to a scene. `entered` marks the spaces, and `seen` the floor that rays reached."""

    def __init__(self, rng: Generator, scene: Scene, sensor: str) -> None:
        self._rng, self._scene, self._sensor, self._side = rng, scene, sensor, len(scene.space)
        _seed(rng.integers(2**31))
        self._choose_rooms()
        self._has_heights = sensor in ("camera", "cloud")
        self._solid = scene.height >= (_EYE if self._has_heights or sensor == "slice" else 1)
        if sensor == "slice":
            self._solid |= scene.height >= rng.integers(7, _EYE)
        self._trace: Floats = np.empty((0, 2))
        free, occupied = self._drawn() if sensor == "drawing" else self._scanned()
        self.seen = free
        self._free, self._occupied = self._worn(free, occupied)

    def _choose_rooms(self) -> None:
        rng, scene = self._rng, self._scene
        chance = 1 if self._sensor == "drawing" else rng.choice([1, 1, 0.85, 0.6, 0.3])
        sizes = [one.outline.area * (3 if one.use == "hallway" else 1) for one in scene.areas]
        wanted = [rng.random() < chance or one.use == "hallway" for one in scene.areas]
        self.entered = np.arange(len(sizes)) == np.argmax(sizes)
        for _ in range(6):
            for a, b in (one.spaces[::way] for one in scene.doorways for way in (1, -1)):
                self.entered[b] |= self.entered[a] and wanted[b]
        ajar = rng.random()
        self._is_open = [
            self.entered[list(one.spaces)].all() or not one.has_leaf or rng.random() < ajar
            for one in scene.doorways
        ]
        scene.open_up(self._is_open, self._sensor != "drawing")

    def _drawn(self) -> tuple[Bools, Bools]:
        scene, solid = self._scene, self._solid
        free = ((scene.space > 0) | (scene.part == Part.DOORWAY)) & ~solid
        occupied = solid & (dilated(free) | (scene.part > 0) * (self._rng.random() < 0.7))
        if self._rng.random() < 0.3:  # furniture is drawn as outlines
            free |= (scene.space > 0) & ~occupied
        return free, occupied

    def _viewpoints(self) -> Floats:
        rng, scene = self._rng, self._scene
        ways = ((scene.space > 0) & np.r_[False, self.entered][scene.space]) | (
            scene.part == Part.DOORWAY
        )
        blocked = (scene.height > 0) | ((scene.tops > 0) & (rng.random() < 0.6))
        parts, _ = ndimage.label(ways & ~dilated(dilated(blocked)))
        sizes = np.bincount(parts.ravel())
        sizes[0] = 0
        spots = np.argwhere((sizes > 250)[parts] & (scene.space > 0))[:, ::-1] + 0.5
        if not len(spots):
            return spots
        if rng.random() < 0.25:  # the visit ends short of the building's end
            along = spots @ rng.normal(size=2)
            spots = spots[along <= np.quantile(along, rng.uniform(0.4, 0.9))]
        count = int(len(spots) * PIXEL**2 * rng.choice([0.15, 0.4, 0.8, 1.5])) + 3
        views = spots[rng.integers(len(spots), size=min(count, 260))]
        doors = [
            scene.place(one.ends.mean(axis=0) + side * left_of(directions_of(one.ends))) / PIXEL
            for one in scene.doorways
            if self.entered[list(one.spaces)].all()
            for side in (-0.55, 0.55)
        ]
        doors = [one for one in doors if not blocked[int(one[1]), int(one[0])]]
        views = np.concatenate([np.reshape(doors, (-1, 2)), views])
        if self._sensor in ("log", "camera"):
            self._trace = _walk(views[: len(doors) + len(views) // 3], dilated(scene.height > 0))
        return views

    def _scanned(self) -> tuple[Bools, Bools]:
        rng, views = self._rng, self._viewpoints()
        errors = rng.normal(size=(len(views), 3)) * (1, 1, 0.008) * rng.choice([0, 0.3, 0.6, 1.1])
        hits, misses = np.zeros((2, self._side, self._side), np.int32)
        reach = rng.uniform(4, 8) if self._sensor in ("camera", "slice") else rng.uniform(4, 20)
        _cast(
            self._solid,
            self._scene.part == Part.MIRROR,
            views,
            errors,
            rng.choice([240, 500, 800]),
            int(reach / PIXEL),
            rng.uniform(0, 0.6),
            rng.choice([0, 0, 0.02, 0.1, 0.5]),
            hits,
            misses,
        )
        occupied = (hits > 0) & (hits >= rng.choice([0.05, 0.15, 0.4]) * misses)
        return (misses >= rng.choice([1, 1, 2])) & ~occupied, occupied

    def _worn(self, free: Bools, occupied: Bools) -> tuple[Bools, Bools]:
        """Mappers thicken walls, lose pieces of them, and leave specks."""
        rng, side = self._rng, self._side
        if self._sensor == "drawing":
            return free, occupied
        if self._sensor == "slice" or rng.random() < 0.12:  # ragged walls
            shifts = [_field(rng, side, rng.uniform(0.4, 2)) * rng.uniform(0.2, 1.2) for _ in "xy"]
            rows, columns = (np.indices(free.shape) + np.rint(shifts).astype(int)).clip(0, side - 1)
            free, occupied = free[rows, columns], occupied[rows, columns]
        if rng.random() < 0.2:  # the floor is filled in and given a rim
            free = ~dilated(~dilated(free)) & ~occupied
            occupied = (
                dilated(free)
                & ~free
                & (dilated(dilated(self._scene.part > 0)) | (self._scene.space > 0))
            )
        if rng.random() < 0.3:
            occupied |= dilated(occupied) & (_field(rng, side, 0.5) > rng.uniform(-1, 1.5))
        lost = _field(rng, side, rng.uniform(0.2, 1.0)) > rng.choice([9, 9, 2, 1.5, 1.1])
        if rng.random() < 0.5:
            free |= lost & occupied
        specks = free & (rng.random(free.shape, np.float32) < rng.choice([0, 0, 0.0005, 0.003]))
        occupied = (occupied & ~lost) | specks
        if self._sensor == "cloud" or rng.random() < 0.1:
            free &= _field(rng, side, rng.uniform(0.6, 2.5)) < rng.uniform(0.7, 3)
        if self._sensor == "map" and rng.random() < 0.05:
            free = without_backdrop(~occupied, occupied, PIXEL)
        return free & ~occupied, occupied

    def scans(self) -> list[PlacedScan]:
        """The device's own code turns the pixels into faces, obstacles and free floor."""
        rng, half = self._rng, self._side * PIXEL / 2
        tile = MapTile(0, "map", Pose2(), half - 0.4, PIXEL, self._free, self._occupied)
        found, trace = read_map_tile(tile), self._trace * PIXEL - half
        seen = not self._has_heights, tuple(found.faces), (), found.free, trace
        header = ScanKey("", 0), "", "map", "", 0, Pose2(), 0.0
        report = Report(*header, *seen, obstacles=found.obstacles)
        if self._has_heights:
            report = self._with_heights(report, half)
        again = rng.integers(0, 4) * (self._sensor in ("log", "camera") or rng.random() < 0.1)
        errors = rng.normal(size=(again, 3)) * (1, 1, 0.06) * rng.uniform(0.005, 0.04)
        return [
            PlacedScan(report, Pose2(half + x, half + y, yaw), 0)
            for x, y, yaw in [(0, 0, 0), *errors]
        ]

    def _with_heights(self, report: Report, half: float) -> Report:
        rng, scene, side = self._rng, self._scene, self._side
        top = ndimage.maximum_filter(scene.height, 3)
        seen_high = _field(rng, side, 2.5) < rng.choice([9, 9, 1.2, 0.3, -9])
        faces = []
        for face in report.faces:
            x, y = ((face.middle - 0.05 * face.normal + half) / PIXEL).astype(int).clip(0, side - 1)
            is_wall = top[y, x] >= WALL or (top[y, x] >= 20 and rng.random() < 0.1)
            faces.append(replace(face, high=2.6 if is_wall and seen_high[y, x] else 1.5))
        low = (np.maximum(scene.height, scene.tops) > 0) & ~self._solid & (scene.part == 0)
        if rng.random() < 0.6:  # mostly the fronts are seen
            low &= dilated(dilated(~low)) | (_field(rng, side, 0.6) > 0.5)
        low &= self.seen & (_field(rng, side, 0.3) < rng.uniform(0.3, 2))
        if self._sensor == "cloud":  # returns reach where no floor was seen
            low |= (scene.height > 0) & (
                _field(rng, side, 0.3) + _field(rng, side, 3) > rng.uniform(2, 4)
            )
        cells = (np.argwhere(low[::2, ::2])[:, ::-1] * 2 + 0.5) * PIXEL - half
        lintels, share = [], rng.choice([0, 0.6, 0.95, 0.95])
        spans = [
            one.ends
            for one, o in zip(scene.doorways, self._is_open, strict=True)
            if o and (one.has_leaf or rng.random() < 0.4)
        ]
        for ends in [*spans, *scene.inner_glazing]:
            middle = (scene.place(ends.mean(axis=0)) / PIXEL).astype(int)
            for way in (-1, 1) if self.seen[middle[1], middle[0]] else ():
                if rng.random() < share * 0.85:
                    line = ends + way * scene.half_wall * left_of(directions_of(ends))
                    start, end = scene.place(line) - half + rng.normal(0, 0.03, (2, 2))
                    lintels.append(
                        Opening(as_point(start), as_point(end), OpeningKind.SEEN_THROUGH, True)
                    )
        floor = np.argwhere(self.seen[::8, ::8])[:, ::-1] * 8 * PIXEL - half
        for start in floor[rng.random(len(floor)) < rng.choice([0, 0.002])]:  # beams and ducts
            end = start + scene.turn.rotate(np.eye(2)[rng.integers(2)]) * rng.uniform(0.6, 2)
            lintels.append(Opening(as_point(start), as_point(end), OpeningKind.SEEN_THROUGH, True))
        obstacles = np.concatenate([report.obstacles, cells])
        return replace(report, faces=tuple(faces), obstacles=obstacles, openings=tuple(lintels))


def _walk(stops: Floats, blocked: Bools) -> Floats:
    """A path that goes on to the nearest stop in sight, and turns back where there is none."""
    shares = np.linspace(0, 1, 90)[:, None, None]
    left, path, way_back = np.ones(len(stops), bool), [0], [0]
    left[0] = False
    while way_back and left.any():
        here = stops[way_back[-1]]
        distances = np.where(left, np.linalg.norm(stops - here, axis=1), np.inf)
        near = np.argsort(distances)[:8]
        near = near[distances[near] < 7 / PIXEL]
        x, y = (here + shares * (stops[near] - here)).astype(int).transpose(2, 0, 1)
        near = near[~blocked[y, x].any(axis=0)]
        if len(near):
            left[near[0]] = False
            way_back.append(near[0])
        else:
            way_back.pop()
        path += way_back[-1:]
    return stops[path]
