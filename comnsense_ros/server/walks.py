"""Placing recordings that hold only a trace, by how well it keeps to the hallways and doors."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.geometry.raster import Grid
from comnsense_ros.core.geometry.segments import ends_of, lengths_of, main_direction, points_along
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment.matching import DECISIVE
from comnsense_ros.server.store.anchor import Origin

CELL = 0.2  # m
# The log-likelihood ratio of a walk over a cell, against one that is misplaced.
HALLWAY, ROOM, DOOR, WALL = 0.05, 0.02, 0.5, -1.0
ONE_FACE = -0.1
"""In place of WALL under a claimed frame, as a wall seen from one side may hide a door."""
CONVINCING = 6.0  # the score that bears out a pose with no rival to compare it with
FOLLOWS = 0.01  # the mean score of a walk that bears out the frame that it claims
LEAD = 0.25  # share of its score by which the best place must beat any other
SAME_PLACE = 2.0  # m
OWN_ORIGIN = 2.0  # m from its frame's origin within which a walk begins, if that frame is its own
CARRIED = 1.2  # m above the floor, give or take the tolerance
CARRIED_TOLERANCE = 1.5  # m
FITTED_REACH = 210.0  # m from the middle of a walk; the rest only follows the fit
START_ERROR = math.radians(10)
_SIGMAS = 3.0  # of the prior on a turn, to the end of the range that is searched
TURNS = np.radians(np.arange(-4, 5))

ALONE = (
    "no walls were found, as it has no range data or that showed nothing (see `comnsense info`); "
    "a trace can only add to mapped hallways"
)
ASIDE = (
    "it is a trace alone, and has no clear place on the plan's hallways; record it in the "
    "survey's frame, or give it a --start-pose"
)


def split_off_walks(reports: Sequence[Report]) -> tuple[list[Report], dict[str, list[Report]]]:
    """The other reports, and those of each recording that has only a trace."""
    seeing = {one.key.recording for one in reports if one.faces or one.free or not len(one.trace)}
    walks = defaultdict(list)
    for one in sorted(reports, key=lambda one: one.key):
        if one.key.recording not in seeing:
            walks[one.key.recording].append(one)
    return [one for one in reports if one.key.recording in seeing], walks


class _Fit(NamedTuple):
    score: float
    pose: Pose2
    level: Level


@dataclass(frozen=True, eq=False)
class _Scores:
    grid: Grid
    cells: Floats

    def under(self, points: Floats) -> Floats:
        """The scores of the cells under the points, each once."""
        flat = np.ravel_multi_index(self.grid.cells(points), self.grid.shape)
        return self.cells.take(np.unique(flat))


@remembered
def _scores(level: Level, one_face: float) -> _Scores:
    spaces = [space for space in level.spaces if space.status == "measured"]
    doors = points_along(ends_of(d for d in level.doors if d.status == "measured"), CELL / 2)[0]
    corners = ends_of([*level.walls, *level.doors]).reshape(-1, 2)
    low = corners.min(axis=0) - 2 * CELL
    width, height = (np.ptp(corners, axis=0) / CELL + 5).astype(int).tolist()
    grid, cells = Grid(low, CELL, (height, width)), np.zeros((height, width), np.float32)
    for kind, score in ("room", ROOM), ("hallway", HALLWAY):
        outlines = [space.outline for space in spaces if space.kind == kind]
        cells[grid.fill(outlines)] = score
    for is_thick, score in (False, one_face), (True, WALL):
        own = (w for w in level.walls if w.status == "measured" and bool(w.thickness) == is_thick)
        cells[grid.cells(points_along(ends_of(own), CELL / 2)[0])] = score
    cells[grid.cells(doors)] = DOOR
    return _Scores(grid, cells)


def _peaks(level: Level, points: Floats, yaw: float, start: Floats | None) -> Iterator[_Fit]:
    """The two best shifts at one heading. They take the points' middle near any `start`."""
    from scipy.signal import fftconvolve  # it takes half a second to load

    scores, turned = _scores(level, WALL), Pose2(yaw=yaw).rotate(points)
    columns, rows = ((turned - turned.min(axis=0)) / CELL + 0.5).astype(np.intp).T
    mask = np.zeros((rows.max() + 1, columns.max() + 1), np.float32)
    mask[-1 - rows, -1 - columns] = 1
    sums = fftconvolve(scores.cells, mask)
    origin = scores.grid.corner - (np.array(mask.shape[::-1]) - 1.5) * CELL - turned.min(axis=0)
    y, x = (
        origin[1 - axis] + CELL * own
        for axis, own in enumerate(np.indices(sums.shape, sparse=True))
    )
    if start is not None:
        off_x, off_y = start - turned.mean(axis=0)
        sums = sums - ((x - off_x) ** 2 + (y - off_y) ** 2) / SAME_PLACE
    for _ in range(2):
        row, column = np.unravel_index(sums.argmax(), sums.shape)
        pose = Pose2(float(x[0, column]), float(y[row, 0]), yaw)
        yield _Fit(float(sums[row, column]), pose, level)
        sums[(np.abs(x - pose.x) < SAME_PLACE) & (np.abs(y - pose.y) < SAME_PLACE)] = -np.inf


def _clear_fit(levels: Iterable[Level], steps: Floats, points: Floats) -> _Fit | None:
    heading, fits = main_direction(steps, lengths_of(steps) ** 2), list[_Fit]()
    priors: list[float] = []
    for level in levels:
        walls = ends_of(level.walls)
        square = main_direction(walls, lengths_of(walls)) - heading + np.arange(4) * math.pi / 2
        for yaw, turn in product(square.tolist(), TURNS.tolist()):
            found = [*_peaks(level, points, yaw + turn, None)]
            fits += found
            priors += [_turn_prior(turn, TURNS[-1])] * len(found)
    if not fits:
        return None
    best = fits[int(np.argmax(np.add([fit.score for fit in fits], priors)))]
    middle = as_point(points.mean(axis=0))
    rivals = [
        fit.score
        for fit in fits
        if fit.level is not best.level
        or math.cos(fit.pose.yaw - best.pose.yaw) < 0.9
        or math.dist(fit.pose.place(middle), best.pose.place(middle)) > SAME_PLACE
    ]
    return best if best.score - max([0.0, *rivals]) > max(DECISIVE, LEAD * best.score) else None


def _turn_prior(turn: float, most: float) -> float:
    """The log prior of a turn. Without it a walk would slant to touch more of each door."""
    return -((_SIGMAS * turn / most) ** 2) / 2


def _refined(level: Level, points: Floats, pose: Pose2, turn: float) -> _Fit:
    """The best fit within `turn` of a pose, from a coarse search and then a fine one."""
    expected = pose.yaw
    for reach in turn, turn / 8:
        yaws, at = pose.yaw + np.linspace(-reach, reach, 9), pose.apply(points.mean(axis=0))
        fits = (next(_peaks(level, points, yaw, at)) for yaw in yaws)
        best = max(fits, key=lambda fit: fit.score + _turn_prior(fit.pose.yaw - expected, turn))
        pose = best.pose
    return best


def _level_at(levels: Sequence[Level], z: float) -> Level | None:
    level = min(levels, key=lambda level: abs(z - CARRIED - level.elevation))
    return level if abs(z - CARRIED - level.elevation) < CARRIED_TOLERANCE else None


def _origin(reports: Sequence[Report], plan: Plan, start: StartPose | None) -> Origin | None:
    """The walk's origin in the plan, fitted on the storey where it was longest."""
    heights = np.array([one.floor_z for one in reports])
    walked = (np.abs(heights[:, None] - heights) < 1) @ [one.path_length for one in reports]
    z = float(heights[walked.argmax()])
    paths = [one.pose.apply(one.trace) for one in reports if abs(one.floor_z - z) < 1]
    steps = np.concatenate([np.stack([path[:-1], path[1:]], axis=1) for path in paths])
    if not (len(steps) and plan.levels):
        return None
    middle = steps[np.abs(steps - np.median(steps, axis=(0, 1))).sum(axis=(1, 2)).argmin(), 0]
    steps = steps[np.abs(steps - middle).max(axis=(1, 2)) < FITTED_REACH]
    points, level = points_along(steps, CELL / 2)[0], _level_at(plan.levels, z)
    if start:
        first = plan.levels[0].elevation + CARRIED - heights[0]
        given = Origin(Pose2(*start[:3]), first if start.z is None else start.z)
        if not (level := _level_at(plan.levels, z + given.z)):
            return None
        fit = _refined(level, points, given.pose, START_ERROR)
        as_given = _scores(level, WALL).under(given.pose.apply(points)).sum()
        return Origin(fit.pose, given.z) if fit.score > as_given + CONVINCING else given
    if level and reports[0].frame_id == plan.frame_id:
        is_own = np.hypot(*reports[0].pose.apply(reports[0].trace[0])) < OWN_ORIGIN
        own = _scores(level, WALL if is_own else ONE_FACE).under(points)
        if own.sum() > CONVINCING if is_own else own.mean() > FOLLOWS:
            return Origin()
    if not (found := _clear_fit(plan.levels, steps, points)):
        return None
    fit = _refined(found.level, points, found.pose, TURNS[1] - TURNS[0])
    own = _scores(fit.level, WALL).under(fit.pose.apply(points))
    # Any long hallway takes a straight walk, so the doors must bear it out by themselves.
    if own[np.abs(own) >= DOOR].sum() < DECISIVE:
        return None
    return Origin(fit.pose, fit.level.elevation + CARRIED - z)


def place_walks(
    walks: Mapping[str, Sequence[Report]], plan: Plan, start_poses: Mapping[str, StartPose]
) -> tuple[list[PlacedScan], dict[str, str]]:
    """Their scans on the plan's storeys, and by device name why any has no place."""
    scans, aside = [], {}
    for recording, reports in walks.items():
        device = reports[0].device
        origin = _origin(reports, plan, start_poses.get(recording) or start_poses.get(device))
        if origin is None:
            aside[device] = ASIDE if plan.levels else ALONE
            continue
        for one in reports:
            if level := _level_at(plan.levels, one.floor_z + origin.z):
                scans.append(PlacedScan(one, origin.pose @ one.pose, level.elevation))
    return scans, aside
