"""A flat that is drawn from a floor graph, so that its walls meet as a survey's do.

y=7  +-----w1----+- - - - - -+
     |  room_1   |  room_2   |   (the wall behind room_2 is inferred)
y=2  +--d1-------+------d2---+
     d3     hallway_1   :    |   (an opening leads to room_3)
y=0  +------------------+----+
    x=0          4      7    9
"""

from dataclasses import replace
from itertools import pairwise

import shapely

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.floor_graph import Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_features import drawn
from comnsense_ros.core.model.plan import Level, Plan, Space, Window

WALL, DOOR = Traits("wall", "measured", 1.0), Traits("door", "measured", 1.0)
SPOTS = {"room_1": (2, 4), "room_2": (7, 4), "room_3": (8, 1), "hallway_1": (3, 1)}


def closed_flat(pose=None, halves=(0.05, 0.1), lean=0.0):
    """`halves` are of the partition and of the hallway's wall. `lean` moves the former."""
    pose = pose or Pose2()

    def edges(corners, traits, half):
        return [
            Edge(a, b, offsets=(half, half), traits=traits)
            for a, b in pairwise(map(pose.place, corners))
        ]

    def label(faces):
        spots = {name: shapely.Point(pose.place(at)) for name, at in SPOTS.items()}
        return [next(name for name, spot in spots.items() if face.contains(spot)) for face in faces]

    lines = [
        *edges([(1, 2), (1.9, 2)], DOOR, halves[1]),
        *edges([(5.5, 2), (6.4, 2)], DOOR, halves[1]),
        *edges([(0, 1.5), (0, 0.6)], DOOR, 0),
        *edges([(7, 0), (7, 2)], Traits("opening", "measured"), 0),
        *edges([(9, 7), (4 + lean, 7)], Traits(), 0),
        *edges([(4 + lean, 7), (0, 7), (0, 0), (9, 0), (9, 7)], WALL, 0),
        *edges([(0, 2), (9, 2)], WALL, halves[1]),
        *edges([(4, 2), (4 + lean, 7)], WALL, halves[0]),
    ]
    spaces = tuple(Space(name, name[:-2], shapely.Polygon()) for name in SPOTS)
    level = drawn(Level(0, 0.0, spaces), FloorGraph.of(lines, label))
    window = Window(pose.place((2.5, 7)), pose.place((1, 7)), "window_1", sill=0.9, head=2.1)
    return Plan("map", (replace(level, windows=(window,)),))


def door_of(plan, *spaces):
    return next(door for door in plan.levels[0].doors if {*door.connects} == {*spaces})


def with_ground(plan, **changes):
    return replace(plan, levels=(replace(plan.levels[0], **changes), *plan.levels[1:]))


def with_door(plan, door, **changes):
    doors = (replace(one, **changes) if one == door else one for one in plan.levels[0].doors)
    return with_ground(plan, doors=tuple(doors))
