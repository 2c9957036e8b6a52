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

from benchmarks.crowd.walks import aligned
from benchmarks.flawless_survey import matches
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.model.report import Report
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

LASER = Laser(field_of_view=math.tau)
CELL = 0.2  # m, of the frontier robot's grid
LEAST_FRONTIER = 4  # cells
MOST_GOALS_A_ROOM = 10
FIRST_LEG = 6.0  # m
LONGEST_WAIT = 400  # sweeps


class Robot:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.navigator = scene, scene.storeys[0].navigator
        level = scene.plan.levels[0]
        start = max(level.hallways or level.spaces, key=lambda space: space.outline.area)
        self.cell = int(self.navigator.cells_in(start.id)[0])
        self.driven, self.goals = 0.0, 0
        self.reports: list[Report] = []
        self.sweeps: list[tuple[Floats, Floats]] = []
        """Each has the laser's place and its returns."""
        self._device, self._rng = Device("robot", "robot", Settings()), np.random.default_rng(0)
        self._time, self._yaw = 1.0, 0.0
        # A device maps nothing until it has moved and turned, so a person drives it to and fro.
        hallway = self.navigator.points[self.navigator.cells_in(start.id)]
        turn = hallway[np.argmin(np.abs(np.hypot(*(hallway - self.place).T) - FIRST_LEG))]
        for end in [turn, self.place] * 3:
            self.drive(end)
        self.driven, self.goals = 0.0, 0

    @property
    def place(self) -> Floats:
        return np.asarray(self.navigator.points[self.cell])

    def drive(self, goal: Floats) -> None:
        way = self.navigator.way(self.cell, [self.navigator.nearest(goal)])
        self.goals += 1
        for cell in [*way[2:-1:2], way[-1]]:
            step = self.navigator.points[cell] - self.place
            self.cell, self._yaw = cell, math.atan2(step[1], step[0])
            self.driven += math.hypot(*step)
            self._sense(0.6)

    def wait_for_report(self) -> None:
        count, waited = len(self.reports), 0
        while len(self.reports) == count:
            if (waited := waited + 1) > LONGEST_WAIT:
                raise RuntimeError(f"no report came: {self._device.pose_lookup.waiting_for}")
            self._sense(1.5)

    def plan(self) -> Level:
        self.scans = aligned(self.reports, refine=False).scans
        return with_poses(make_plan(self.scans, load_building(None), Settings())).levels[0]

    def _sense(self, after: float) -> None:
        self._time += after
        turn, pose = Rotation.from_euler("z", self._yaw), np.eye(4)
        height = self.scene.plan.levels[0].elevation + ROBOT.height
        pose[:3, :3], pose[:3, 3] = turn.as_matrix(), (*self.place, height)
        sweep = LASER.read(self.scene.caster, pose, self._time, self._rng)
        points = sweep.points[np.isfinite(sweep.points[:, 0])]
        self.sweeps.append((self.place, points @ pose[:2, :3].T + self.place))
        where = tuple(pose[:3, 3]), tuple(turn.as_quat())
        for event in (Transform(self._time, "map", LASER.frame_id, *where), sweep):
            self.reports += [self._device.extract(one, None) for one in self._device.feed(event)]


def follow_goals(robot: Robot, most: int) -> None:
    chooser = GoalChooser()
    while robot.goals < most:
        robot.wait_for_report()
        if not (query := chooser.choose(robot.plan(), robot.scans)):
            return
        robot.drive(np.array(query.stand))


def follow_frontiers(robot: Robot, most: int) -> None:
    corner = robot.navigator.points.min(axis=0) - LASER.max_range - 1
    shape = (robot.navigator.points.max(axis=0) + LASER.max_range + 1 - corner) // CELL
    free, struck, tried = np.zeros((3, *shape.astype(int)), bool)
    shares = np.linspace(0, 1, int(1.5 * LASER.max_range / CELL))[:, None, None]
    robot.wait_for_report()
    while robot.goals < most:
        while robot.sweeps:
            place, returns = robot.sweeps.pop()
            rays = (place + shares * (returns - place) - corner) // CELL
            free[tuple(rays.astype(int).T)] = struck[tuple(rays[-1].astype(int).T)] = True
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


def row(name: str, plan: Plan) -> str:
    scene, cells = Scene(plan), [name]
    for follow in (follow_goals, follow_frontiers):
        robot = Robot(scene)
        rooms = [one for one in scene.plan.levels[0].rooms if len(robot.navigator.cells_in(one.id))]
        follow(robot, most := MOST_GOALS_A_ROOM * len(rooms))
        measured = [space for space in robot.plan().spaces if space.status == "measured"]
        path = shapely.multipoints(
            np.concatenate([scan.pose.apply(scan.report.trace) for scan in robot.scans])
        )
        entered = sum(room.outline.intersects(path) for room in rooms)
        cells += [
            f"{len(matches(measured, rooms))} of {len(rooms)} ({entered} entered)",
            f"{robot.driven:.0f} m{'' if robot.goals < most else ', did not stop'}",
        ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    plans = {Path(path).stem: read_plan(Path(path)) for path in sys.argv[1:]}
    print("| Floor | Rooms mapped by goals | Path | By frontiers | Path |")
    for name, plan in (plans or {"office": plan_from_grammar()}).items():
        print(row(name, plan), flush=True)
