"""Occupancy maps of parts of a floor, bent and ragged as a hand-held scanner leaves them."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np
import shapely
from scipy import ndimage

from benchmarks.crowd.walks import Surveyed, Walked, reports_of
from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.plan import Level
from comnsense_ros.recordings.maps.grid import OccupancyGrid

RESOLUTION = 0.05  # m
BENDS = (0.05, 0.25)  # m, the mean distance of a map's floor from where it belongs
_WAVELENGTHS = (25.0, 60.0)  # m
_RAGGED = 0.04  # m


def mapped(level: Level, furnished: bool, seed: int, maps: int = 4) -> Surveyed:
    """Each map has a run of rooms with their hallway, and shares two rooms with the one before."""
    rng = np.random.default_rng(seed)
    boxes = furniture_of(level, rng) if furnished else []
    step = (len(level.rooms) - 2) / maps
    walks = []
    for number in range(maps):
        rooms = {
            room.id for room in level.rooms[round(number * step) : round((number + 1) * step) + 2]
        }
        stayed = shapely.union_all([box for box in boxes if rng.random() < 0.9])
        grid, frame = bent_map(level, rooms, stayed, rng.uniform(*BENDS), rng)
        reports = reports_of(grid.tiles(), f"map_{number + 1}", f"m{seed}.{number}")
        walks.append(Walked(reports, frame, frozenset(rooms), 0.0))
    return Surveyed(tuple(walks), {})


def furniture_of(level: Level, rng: np.random.Generator) -> list[shapely.Polygon]:
    return [
        shapely.box(x, y, x + rng.uniform(0.4, 1.4), y + rng.uniform(0.4, 1.4))
        for room in level.rooms
        for x, y in rng.uniform(room.outline.bounds[:2], room.outline.bounds[2:], (4, 2))
    ]


def bent_map(
    level: Level,
    rooms: Collection[str],
    furniture: shapely.Geometry,
    bend: float,
    rng: np.random.Generator,
) -> tuple[OccupancyGrid, Pose2]:
    """The map of some rooms and the hallway before them, and its frame's pose in the level's."""
    doors = [door for door in level.doors if set(door.connects) & set(rooms)]
    doorways = shapely.union_all([shapely.LineString(door.ends) for door in doors])
    floor = shapely.union_all(
        [space.outline for space in level.spaces] + [doorways.buffer(0.2, cap_style="flat")]
    ).difference(furniture)
    hallways = shapely.union_all([hallway.outline for hallway in level.hallways])
    seen = shapely.union_all([
        *(room.outline for room in level.rooms if room.id in rooms),
        hallways.intersection(doorways.buffer(4.0)),
        doorways.buffer(0.2, cap_style="flat"),
    ])  # fmt: skip

    frame = Pose2(*seen.centroid.coords[0], rng.uniform(-math.pi, math.pi))
    corners = frame.inverse().apply(shapely.get_coordinates(seen))
    low, high = corners.min(axis=0) - 1.5, corners.max(axis=0) + 1.5
    pixels = np.stack(np.meshgrid(*map(np.arange, low, high, [RESOLUTION] * 2)), axis=-1)
    shape = pixels.shape[:2]
    places = pixels.reshape(-1, 2) + RESOLUTION / 2
    ragged = np.column_stack([_noise(shape, 0.3, rng).ravel() for _ in "xy"]) * _RAGGED
    x, y = frame.apply(places + bend * _bend(places, rng) + ragged * rng.random()).T
    is_floor, is_seen = (shapely.contains_xy(one, x, y).reshape(shape) for one in (floor, seen))
    free = is_floor & is_seen
    # Glass and dark surfaces leave gaps in the walls.
    occupied = ndimage.binary_dilation(free) & ~is_floor & (_noise(shape, 0.5, rng) < 1.3)
    return OccupancyGrid("map", Pose2(*low), RESOLUTION, free, occupied), frame


def _noise(shape: tuple[int, ...], size: float, rng: np.random.Generator) -> Floats:
    coarse = rng.normal(size=np.ceil(np.multiply(shape, RESOLUTION / size)).astype(int) + 1)
    return np.asarray(ndimage.zoom(coarse, np.divide(shape, coarse.shape), order=1)) / 0.67


def _bend(places: Floats, rng: np.random.Generator) -> Floats:
    bearings = rng.uniform(0, math.tau, 3)
    waves = np.array([np.cos(bearings), np.sin(bearings)]) / rng.uniform(*_WAVELENGTHS, 3)
    shifts = np.sin(math.tau * (places @ waves + rng.random(3))) @ rng.normal(size=(3, 2))
    bend: Floats = shifts / np.linalg.norm(shifts, axis=1).mean()
    return bend
