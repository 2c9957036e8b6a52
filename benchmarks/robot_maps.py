"""The Nav2 map and the lanes of a 2D laser log, against the log itself.

python -m benchmarks.robot_maps BAG RESULTS_FOLDER
"""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.core.geometry.segments import ends_of, lines_of
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.settings.plan import ROBOT_RADIUS
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.export.lanes import Lanes, lanes_of
from comnsense_ros.export.occupancy import FREE, OCCUPIED, LevelOccupancy, occupancy_of
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings import open_recording

MOST_SWEEPS = 1000
REACH = 15.0  # m
LEAST_HITS = 3
PARTICLES, BEAMS, SEEDS = 300, 40, 3
HIT_SIGMA = 0.2  # m, as in AMCL's likelihood field


@dataclass(frozen=True)
class Sweep:
    place: complex
    yaw: float
    returns: np.ndarray
    """They are complex numbers, in the plan's frame."""


def sweeps_of(bag: Path) -> list[Sweep]:
    lookup = PoseLookup(RecordingSettings())
    events = open_recording(bag, RecordingSettings()).events()
    frames = [frame for event in events for frame in lookup.push(event)] + lookup.finish()
    sweeps = []
    for frame in frames[:: -(-len(frames) // MOST_SWEEPS)]:
        points, pose = frame.reading.points, frame.pose
        points = points[np.linalg.norm(points, axis=1) < REACH] @ pose[:2, :3].T + pose[:2, 3]
        yaw = float(np.arctan2(pose[1, 0], pose[0, 0]))
        sweeps += [Sweep(complex(*pose[:2, 3]), yaw, points @ [1, 1j])] * (len(points) > 0)
    return sweeps


def cells_of(points: np.ndarray, grid: LevelOccupancy) -> Ints:
    """Points beyond the grid fall on its rim."""
    steps = (points - complex(*grid.origin)) / grid.resolution
    indices = steps.imag.astype(int), steps.real.astype(int)
    return np.asarray(np.ravel_multi_index(indices, grid.cells.shape, mode="clip"))


def plain_grid(sweeps: list[Sweep], grid: LevelOccupancy) -> tuple[Floats, Floats]:
    """It counts for each cell the sweeps that ended in it, and those that only passed through."""
    hits, passes = np.zeros((2, grid.cells.size))
    for sweep in sweeps:
        rays = sweep.returns - sweep.place
        steps = np.arange(0, REACH, grid.resolution)[:, None]
        along = (steps * rays / np.abs(rays))[steps < np.abs(rays) - grid.resolution]
        ends = cells_of(sweep.returns, grid)
        before = passes[ends]
        passes[cells_of(sweep.place + along, grid)] += 1
        passes[ends] = before
        hits[ends] += 1
    hits = hits.reshape(grid.cells.shape)
    hits[[0, -1]] = hits[:, [0, -1]] = 0
    return hits, passes.reshape(hits.shape)


def filter_error(sweeps: list[Sweep], occupied: Bools, grid: LevelOccupancy, seed: int) -> float:
    """It gives a particle filter's mean error, on odometry that is the log's path with noise."""
    rng = np.random.default_rng(seed)
    gaps = ndimage.distance_transform_edt(~occupied).ravel() * grid.resolution
    likelihood = np.log(0.05 + np.exp(-0.5 * (gaps / HIT_SIGMA) ** 2))
    last, errors = sweeps[0], []
    places, yaws = np.full(PARTICLES, last.place), np.full(PARTICLES, last.yaw)
    for sweep in sweeps[1:]:
        step = (sweep.place - last.place) * np.exp(-1j * last.yaw)
        turn = np.angle(np.exp(1j * (sweep.yaw - last.yaw)))
        noise = rng.normal(size=(3, 1)) + 1.5 * rng.normal(size=(3, PARTICLES))
        slip = (noise[0] + 1j * noise[1]) * (0.01 + 0.05 * abs(step))
        places = places + (step + slip) * np.exp(1j * yaws)
        yaws = yaws + turn + noise[2] * (0.005 + 0.03 * abs(turn) + 0.02 * abs(step))
        beams = (rng.choice(sweep.returns, BEAMS) - sweep.place) * np.exp(-1j * sweep.yaw)
        ends = places[:, None] + np.exp(1j * yaws)[:, None] * beams
        scores = likelihood[cells_of(ends, grid)].sum(axis=1)
        weights = np.exp(scores - scores.max())
        kept = rng.choice(PARTICLES, PARTICLES, p=weights / weights.sum())
        places, yaws, last = places[kept], yaws[kept], sweep
        errors.append(abs(places.mean() - sweep.place))
    return float(np.mean(errors))


class MapFigures(NamedTuple):
    in_free: float
    """This share of the solid returns lies in free cells."""
    error: float
    plain_error: float
    tight: int
    """So many lanes and waypoints come too near to a solid cell."""


def map_figures(level: Level, lanes: Lanes, sweeps: list[Sweep], seeds: int = SEEDS) -> MapFigures:
    grid = occupancy_of(level)
    hits, passes = plain_grid(sweeps, grid)
    solid = (hits >= LEAST_HITS) & (hits >= passes)
    ours, plain = (
        float(np.median([filter_error(sweeps, occupied, grid, seed) for seed in range(seeds)]))
        for occupied in (grid.cells == OCCUPIED, hits > 0.25 * (hits + passes))
    )
    spots = grid.origin + (np.argwhere(solid)[:, ::-1] + 0.5) * grid.resolution
    driven = [*map(shapely.LineString, lanes.lanes), *map(shapely.Point, lanes.waypoints)]
    near = shapely.STRtree(np.asarray(shapely.points(spots))).query(
        driven, "dwithin", ROBOT_RADIUS - grid.resolution
    )
    in_free = hits[solid & (grid.cells == FREE)].sum() / hits[solid].sum()
    return MapFigures(in_free, ours, plain, len(set(near[0])))


class LaneFigures(NamedTuple):
    through_closed_doors: int
    driven: int
    """The robot drove through so many measured spaces; an inferred one has no waypoint."""
    reached: int
    """One network of lanes has a waypoint in so many of them."""
    farthest: float
    """No place of the robot's path is farther from that network."""


def lane_figures(level: Level, lanes: Lanes, path: Floats) -> LaneFigures:
    lines = lines_of(np.reshape(lanes.lanes, (-1, 2, 2)))
    closed = shapely.multilinestrings(lines_of(ends_of(one for one in level.doors if one.closed)))
    networks = shapely.get_parts(shapely.union_all(shapely.buffer(lines, 0.001, quad_segs=1)))
    network = max(
        networks, key=lambda one: one.area, default=shapely.multipoints([*lanes.waypoints])
    )
    places = shapely.multipoints(path)
    measured = (space for space in level.spaces if space.status == "measured")
    driven = {space.id for space in measured if space.outline.intersects(places)}
    joined = {
        name for at, name in lanes.waypoints.items() if network.dwithin(shapely.Point(at), 0.001)
    }
    return LaneFigures(
        int(shapely.intersects(lines, closed).sum()),
        len(driven),
        len(driven & joined),
        float(np.max(shapely.distance(network, shapely.points(path)))),
    )


def row(level: Level, sweeps: list[Sweep]) -> str:
    lanes = lanes_of(level)
    path = np.array([(sweep.place.real, sweep.place.imag) for sweep in sweeps])
    on_map, on_lanes = map_figures(level, lanes, sweeps), lane_figures(level, lanes, path)
    return (
        f"| {on_map.in_free:.1%} | {100 * on_map.error:.1f} cm | {100 * on_map.plain_error:.1f} cm "
        f"| {len(lanes.lanes)} | {on_map.tight} | {on_lanes.through_closed_doors} "
        f"| {on_lanes.reached} of {on_lanes.driven} | {on_lanes.farthest:.1f} m |"
    )


if __name__ == "__main__":
    print(
        "| Solid returns in free cells | Filter error | On a plain grid | Lanes | Tight "
        "| Through closed doors | Spaces reached | Farthest from a lane |"
    )
    print(row(read_plan(Path(sys.argv[2])).levels[0], sweeps_of(Path(sys.argv[1]))))
