"""A simulated robot that only follows `next_goal`, beside one that drives to the nearest frontier.

python -m benchmarks.exploration [PLAN.json ...]

Both have a 2D laser and true poses. A search of the true floor stands in for Nav2.
"""

from __future__ import annotations

import math
import sys
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks.flawless_survey import matches
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.core.model.source import Source
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import Laser
from comnsense_ros.evaluation.walks import ROBOT
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.server.guidance.next_goal import GoalChooser
from comnsense_ros.server.guidance.poses import with_poses
from comnsense_ros.server.planner import make_plan

BUILDING, SETTINGS = load_building(None), Settings()
LASER = Laser(field_of_view=math.tau)
SPEED = 0.5  # m/s
TOLERANCE = 1.0  # m; the robot does not set out for a goal that it cannot get this near to
CELL = 0.2  # m, of the frontier robot's grid
LEAST_FRONTIER = 4  # cells
MOST_GOALS_A_ROOM = 10
FIRST_LEG = 6.0  # m
LONGEST_WAIT = 400.0  # s


class Robot:
    def __init__(self, scene: Scene, is_live: bool = True) -> None:
        self.scene, self.navigator = scene, scene.storeys[0].navigator
        level = scene.plan.levels[0]
        self.rooms = [room for room in level.rooms if len(self.navigator.cells_in(room.id))]
        hallways = [one for one in level.hallways if len(self.navigator.cells_in(one.id))]
        start = max(hallways or self.rooms, key=lambda space: space.outline.area)
        self.cell = int(self.navigator.cells_in(start.id)[0])
        self.time = self.driven = self.waited = 0.0
        self.goals = self.refused = 0
        self.reports: list[Report] = []
        self.scans: list[PlacedScan] = []
        self.memo = Memo()
        self.sweeps: list[tuple[Floats, Floats]] = []
        """Each has the laser's place and its returns."""
        self._device = Device("robot", "robot", SETTINGS, source=Source(is_live=is_live))
        self._rng, self._yaw = np.random.default_rng(0), 0.0
        # A device maps nothing until it has moved and turned, so a person drives it to and fro.
        hallway = self.navigator.points[self.navigator.cells_in(start.id)]
        turn = hallway[np.argmin(np.abs(np.hypot(*(hallway - self.place).T) - FIRST_LEG))]
        for end in (turn, self.place):
            self.drive(end)
        self.driven, self.goals = 0.0, 0

    @property
    def place(self) -> Floats:
        return np.asarray(self.navigator.points[self.cell])

    @property
    def has_patience(self) -> bool:
        return self.goals < MOST_GOALS_A_ROOM * len(self.rooms)

    def drive(self, goal: Floats, tolerance: float = math.inf) -> None:
        self.goals += 1
        end = self.navigator.nearest(goal)
        if math.dist(self.navigator.points[end], goal) > tolerance:
            self.refused += 1
            return
        way = self.navigator.way(self.cell, [end])
        for cell in [*way[2:-1:2], way[-1]]:
            step = self.navigator.points[cell] - self.place
            self.cell, self._yaw = cell, math.atan2(step[1], step[0])
            self.driven += math.hypot(*step)
            self._sense(max(math.hypot(*step) / SPEED, 0.2))

    def wait_for_report(self) -> None:
        """The robot stands until a scan has ended where it is."""
        count, since = len(self.reports), self.time
        while len(self.reports) == count or math.dist(self._reported, self.place) > 0.3:
            if self.time > since + LONGEST_WAIT:
                raise RuntimeError(f"no report came: {self._device.pose_lookup.waiting_for}")
            self._sense(0.4 if self.time < since + 6 else 1.5)
        self.waited += self.time - since

    @property
    def _reported(self) -> Floats:
        return self.reports[-1].pose.apply(self.reports[-1].trace[-1])

    def plan(self) -> Level:
        """The poses are true, so there is nothing to align."""
        fresh = self.reports[len(self.scans) :]
        self.scans += [PlacedScan(report, report.pose, report.floor_z) for report in fresh]
        with self.memo.in_use():
            plan = make_plan(self.scans, BUILDING, SETTINGS)
            self.level = with_poses(plan, self.scans).levels[0]
        return self.level

    def _sense(self, after: float) -> None:
        self.time += after
        turn, pose = Rotation.from_euler("z", self._yaw), np.eye(4)
        height = self.scene.plan.levels[0].elevation + ROBOT.height
        pose[:3, :3], pose[:3, 3] = turn.as_matrix(), (*self.place, height)
        sweep = LASER.read(self.scene.caster, pose, self.time, self._rng)
        points = sweep.points[np.isfinite(sweep.points[:, 0])]
        self.sweeps.append((self.place, points @ pose[:2, :3].T + self.place))
        where = tuple(pose[:3, 3]), tuple(turn.as_quat())
        for event in (Transform(self.time, "map", LASER.frame_id, *where), sweep):
            self.reports += [self._device.extract(one) for one in self._device.feed(event)]


def follow_goals(scene: Scene) -> Robot:
    """Plans on the way are left out, since a goal stands until the robot is there."""
    robot = Robot(scene)
    chooser = GoalChooser(clock=lambda: robot.time)
    while robot.has_patience:
        robot.wait_for_report()
        query = chooser.choose(robot.plan(), robot.scans)
        if not query:
            break
        robot.drive(np.array(query.stand), TOLERANCE)
    return robot


def follow_frontiers(scene: Scene) -> Robot:
    """It never waits, and goes as near as it can to a frontier that it cannot reach."""
    robot = Robot(scene, is_live=False)
    corner = robot.navigator.points.min(axis=0) - LASER.max_range - 1
    shape = (robot.navigator.points.max(axis=0) + LASER.max_range + 1 - corner) // CELL
    free, struck, tried = np.zeros((3, *shape.astype(int)), bool)
    shares = np.linspace(0, 1, int(1.5 * LASER.max_range / CELL))[:, None, None]
    while robot.has_patience:
        while robot.sweeps:
            place, returns = robot.sweeps.pop()
            rays = ((place + shares * (returns - place) - corner) / CELL).astype(int)
            free[tuple(rays.T)] = struck[tuple(rays[-1].T)] = True
        frontier = free & ~struck & ~tried & ndimage.binary_dilation(~free)
        labels = ndimage.label(frontier, np.ones((3, 3)))[0]
        cells = np.argwhere(frontier & (np.bincount(labels.ravel()) >= LEAST_FRONTIER)[labels])
        if not len(cells):
            break
        spots = corner + (cells + 0.5) * CELL
        members = [labels[tuple(cells.T)] == label for label in np.unique(labels[tuple(cells.T)])]
        middles = [robot.navigator.nearest(spots[own][own.sum() // 2]) for own in members]
        nearest = robot.navigator.way(robot.cell, np.array(middles))[-1]
        tried[tuple(cells[members[middles.index(nearest)]].T)] = True
        robot.drive(robot.navigator.points[nearest])
    robot.wait_for_report()
    robot.plan()
    return robot


def cells_of(robot: Robot) -> list[str]:
    """The rooms that lie in measured spaces are followed by those that are spaces of their own."""
    measured = [space for space in robot.level.spaces if space.status == "measured"]
    covered = shapely.union_all([space.outline for space in measured])
    within = sum((room.outline & covered).area > room.outline.area / 2 for room in robot.rooms)
    return [
        f"{within} ({len(matches(measured, robot.rooms))})",
        f"{robot.driven:.0f} m{'' if robot.has_patience else ', did not stop'}",
    ]


def row(name: str, plan: Plan) -> str:
    scene = Scene(plan)
    ours, theirs = follow_goals(scene), follow_frontiers(scene)
    cells = [name, str(len(ours.rooms)), *cells_of(ours), *cells_of(theirs)]
    cells += [f"{ours.goals} ({ours.refused})", f"{ours.waited:.0f} s"]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    plans = {Path(path).stem: read_plan(Path(path)) for path in sys.argv[1:]}
    print("| Floor | Rooms | Mapped | Path | By frontiers | Path | Goals (refused) | Waited |")
    for name, plan in (plans or {"office": plan_from_grammar()}).items():
        print(row(name, plan), flush=True)
