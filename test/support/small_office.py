"""A two-storey plan with round figures, and one of everything that a plan can hold.

Level 0, with 0.2 m partitions and outside walls seen from within only:

    y=7.2  +--------+--------+ - - - - +
           | room_1 | room_2 | room_3  :   (room_3 is inferred; room_2 has a pillar)
    y=2.2  +--d1----+--d2----+---d3----+   (d3 was found closed)
           |         hallway_1         |
    y=0    +---------------------------+
          x=0       4.1      8.3      12.4

Level 1, 3.2 m up, has one L-shaped room.
"""

from dataclasses import replace

import numpy as np
import shapely
from shapely import Polygon, box

from comnsense_ros.core.geometry import Pose2, as_point
from comnsense_ros.core.model.grammar import Grammar, Hypothesis, ReferenceLine, Rule
from comnsense_ros.core.model.outcome import DeviceStats, Outcome
from comnsense_ros.core.model.plan import Door, Level, Plan, Query, Space, Wall
from comnsense_ros.core.model.report import PlacedScan, Report, Verdict
from comnsense_ros.core.model.trace import ScanKey

HALL, FIRST, SECOND = ScanKey("a", 0), ScanKey("a", 1), ScanKey("b", 0)
UPSTAIRS = ScanKey("b", 1)
GRAMMAR = Grammar(
    (Rule("office", (4.2,), 0.75), Rule("pair", (2.4, 3.6), 0.25)),
    {"office": {"office": 0.8, "pair": 0.2}},
)
L_SHAPE = [(0, 0), (8, 0), (8, 3), (4, 3), (4, 7.2), (0, 7.2)]


def small_office(pose=None, device="walker"):
    plan = Plan("map", (_ground(), _upstairs()), GRAMMAR, {"a": device, "b": "robot"})
    return moved(plan, pose) if pose else plan


def _ground():
    def wall(number, start, end, seen_by, **more):
        return Wall(start, end, f"wall_{number}", height=2.5, seen_by=seen_by, **more)

    pillar = box(6, 4.5, 6.4, 4.9)
    return Level(
        0,
        -1.4,
        spaces=(
            Space("room_1", "room", box(0, 2.2, 4, 7.2), confidence=0.9, seen_by=(FIRST,)),
            Space("room_2", "room", box(4.2, 2.2, 8.2, 7.2) - pillar, seen_by=(SECOND,)),
            Space("room_3", "room", box(8.4, 2.2, 12.4, 7.2), "inferred", 0.72),
            Space("hallway_1", "hallway", box(0, 0, 12.4, 2), seen_by=(HALL,)),
        ),
        walls=(
            wall(1, (0, 0), (12.4, 0), (HALL,)),
            wall(2, (12.4, 0), (12.4, 2), (HALL,), confidence=0.3, verdict=Verdict.SPARSE),
            wall(3, (0, 7.2), (0, 0), (HALL, FIRST)),
            wall(4, (8.2, 7.2), (0, 7.2), (FIRST, SECOND)),
            wall(5, (4.1, 2.2), (4.1, 7.2), (FIRST, SECOND), thickness=0.2),
            wall(6, (8.2, 2.2), (8.2, 7.2), (SECOND,)),
            wall(7, (0, 2.1), (1, 2.1), (HALL, FIRST), thickness=0.2),
            wall(8, (1.9, 2.1), (5, 2.1), (HALL, FIRST), thickness=0.2),
            wall(9, (5.9, 2.1), (8.2, 2.1), (HALL, SECOND), thickness=0.2),
            wall(10, (10, 2), (8.2, 2), (HALL,)),
            wall(11, (12.4, 2), (10.9, 2), (HALL,)),
            Wall((12.4, 2.2), (12.4, 7.2), "wall_12", status="inferred", confidence=0.72),
        ),
        doors=(
            Door((1, 2.1), (1.9, 2.1), "door_1", ("hallway_1", "room_1"), seen_by=(HALL,)),
            Door((5, 2.1), (5.9, 2.1), "door_2", ("hallway_1", "room_2"), seen_by=(HALL,)),
            Door((10.9, 2), (10, 2), "door_3", ("hallway_1", "room_3"), True, seen_by=(HALL,)),
        ),
        queries=(Query("query_1", box(8.4, 2.2, 12.4, 7.2), "Nobody went in.", (10.4, 1), 1),),
        reference_lines=(ReferenceLine((0, 2), (12.4, 2), 5.2),),
        scans=(HALL, FIRST, SECOND),
    )


def _upstairs():
    sides = zip(L_SHAPE, [*L_SHAPE[1:], L_SHAPE[0]], strict=True)
    walls = (Wall(a, b, f"wall_{20 + i}", seen_by=(UPSTAIRS,)) for i, (a, b) in enumerate(sides))
    room = Space("room_4", "room", Polygon(L_SHAPE), seen_by=(UPSTAIRS,))
    return Level(1, 1.8, (room,), tuple(walls), scans=(UPSTAIRS,))


def moved(plan, pose):
    def line(it):
        return replace(it, start=as_point(pose.apply(it.start)), end=as_point(pose.apply(it.end)))

    def area(outline):
        return shapely.transform(outline, pose.apply)

    levels = (
        replace(
            level,
            spaces=tuple(replace(space, outline=area(space.outline)) for space in level.spaces),
            walls=tuple(map(line, level.walls)),
            doors=tuple(map(line, level.doors)),
            queries=tuple(
                replace(query, area=area(query.area), stand=as_point(pose.apply(query.stand)))
                for query in level.queries
            ),
            reference_lines=tuple(map(line, level.reference_lines)),
        )
        for level in plan.levels
    )
    return replace(plan, levels=tuple(levels))


def renamed(plan, name):
    """With `name` as the frame's and the first room's."""
    ground = plan.levels[0]
    spaces = (replace(ground.spaces[0], id=name), *ground.spaces[1:])
    doors = (replace(ground.doors[0], connects=("hallway_1", name)), *ground.doors[1:])
    ground = replace(ground, spaces=spaces, doors=doors)
    return replace(plan, frame_id=name, levels=(ground, *plan.levels[1:]))


def small_survey(device="walker"):
    """The robot's frame is turned and shifted, as that of a device with its own origin is."""
    plan = small_office(device=device)
    robot = Pose2(20, 5, np.pi / 2)
    walks = {
        HALL: [(1, 1), (11, 1)],
        FIRST: [(1.5, 1), (1.5, 4), (3, 6)],
        SECOND: [(5.5, 1), (5.5, 4), (7, 6)],
        UPSTAIRS: [(7, 1), (2, 1), (2, 6)],
    }
    scans = []
    for key, trace in walks.items():
        own = robot.inverse() if key.recording == "b" else Pose2()
        free = shapely.get_coordinates(shapely.LineString(trace).buffer(0.8).reverse())
        report = Report(
            *(key, plan.contributors[key.recording], "map", "", 0, own, 0.0, False),
            *((), (), (free,), np.array(trace, dtype=float)),
        )
        scans.append(PlacedScan(report, Pose2(), 0.0))
    devices = (
        DeviceStats(device, 300, 2, 3_600_000, 90_000, 7_200_000, 4000, 900, 0.4),
        DeviceStats("robot", 200, 0, 72_000, 72_000, 288_000, 3000, 700, 0.1),
    )
    guess = Hypothesis(SECOND, robot.inverse().apply([[(8.3, 2.2), (8.3, 7.2)]]))
    return Outcome(plan, tuple(scans), devices, (guess,))
