"""A storey's walls as IFC has them: they run on over doorways, and are connected at their ends."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats, as_point
from comnsense_ros.core.geometry.segments import directions_of
from comnsense_ros.core.model.plan import Level, Wall
from comnsense_ros.export.bodies import Bodies, middles_of
from comnsense_ros.export.formats.ifc_model import Entity, IfcModel

_IN_LINE = math.cos(math.radians(2))
_ENDS = ("ATSTART", "ATEND")


def over_doorways(level: Level, bodies: Bodies) -> tuple[Level, list[int]]:
    """The level with a wall across each doorway in place of its door, and that wall by door.

    It is the thickest wall in line with the door, or else one of its own.
    """
    walls = list(level.walls)
    hosts: dict[int, int] = {}
    for index, host in sorted(bodies.jambs.tolist(), key=lambda pair: -walls[pair[1]].thickness):
        door, wall = level.doors[index], walls[host]
        is_in_line = abs(wall.direction @ door.direction) > _IN_LINE
        if index not in hosts and wall.status == door.status and is_in_line:
            hosts[index] = host
            along = (np.vstack([wall.ends, door.ends]) - wall.start) @ wall.direction
            start, end = wall.start + np.outer([along.min(), along.max()], wall.direction)
            walls[host] = replace(wall, start=as_point(start), end=as_point(end))
    for index, (door, doorway) in enumerate(zip(level.doors, bodies.doors, strict=True)):
        if index not in hosts:
            hosts[index] = len(walls)
            start, end = map(as_point, middles_of(doorway))
            depth = math.dist(doorway[0], doorway[3])
            walls.append(Wall(start, end, f"wall_over_{door.id}", depth, door.status))
    return replace(level, walls=tuple(walls), doors=()), [hosts[k] for k in range(len(hosts))]


def connect_walls(model: IfcModel, walls: Mapping[int | None, Entity], bodies: Bodies) -> None:
    for first, first_at, second, second_at in _connections(bodies):
        if first in walls and second in walls:
            model.add(
                "IfcRelConnectsPathElements",
                f"{walls[first].GlobalId} {first_at}",
                RelatingElement=walls[first],
                RelatedElement=walls[second],
                RelatingPriorities=[],
                RelatedPriorities=[],
                RelatingConnectionType=first_at,
                RelatedConnectionType=second_at,
            )


def _connections(bodies: Bodies) -> Iterator[tuple[int, str, int, str]]:
    directions = directions_of(bodies.walls[:, :2])
    for first, second in bodies.joints.mitres.tolist():
        yield first // 2, _ENDS[first % 2], second // 2, _ENDS[second % 2]
    for first, second in bodies.joints.splices.tolist():
        # A BIM tool would run two walls that are not quite parallel on to where their lines cross.
        is_parallel = abs(np.linalg.det(directions[[first // 2, second // 2]])) < 1e-8
        other_at = _ENDS[second % 2] if is_parallel else "NOTDEFINED"
        yield first // 2, _ENDS[first % 2], second // 2, other_at
    for end, wall in bodies.joints.butts.tolist():
        yield end // 2, _ENDS[end % 2], wall, "ATPATH"


def thickness_of(body: Floats) -> float:
    """To the millimetre, so that like walls share a type."""
    run, across = body[1] - body[0], body[3] - body[0]
    return max(round(float(np.linalg.det([run, across]) / np.hypot(*run)), 3), 0.001)
