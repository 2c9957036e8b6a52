"""Walls and doors as areas. A plan holds lines, and most formats need something solid."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import Polygon

from comnsense_ros.core.geometry import Floats, Ints, left_of
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.plan import Level
from comnsense_ros.export.joints import JOINT_REACH, Joints, joined

ASSUMED_THICKNESS = 0.12
"""Of a wall with one face seen. It is put behind that face, so that rooms keep their size."""
LEAF = 0.04
PARALLEL = math.cos(math.radians(20))


@dataclass(frozen=True, eq=False)
class Bodies:
    """(n, 4, 2) anticlockwise corners, in the level's order: the right side, then the left."""

    walls: Floats
    doors: Floats
    openings: Floats
    windows: Floats
    jambs: Ints
    """(n, 2) pairs of a door and a wall in line with it that ends at its side."""
    hosts: list[int | None]
    """The wall that each window lies in."""
    joints: Joints


def measured_part(level: Level) -> Level:
    return replace(
        level,
        spaces=tuple(space for space in level.spaces if space.status == "measured"),
        walls=tuple(wall for wall in level.walls if wall.status == "measured"),
        doors=tuple(door for door in level.doors if door.status == "measured"),
        windows=tuple(window for window in level.windows if window.status == "measured"),
        fixtures=tuple(fixture for fixture in level.fixtures if fixture.status == "measured"),
    )


def doorways_of(level: Level) -> Floats:
    """The same as `bodies_of(level).doors`, for less work."""
    return _doorways(ends_of(level.doors), *_unjoined(level)[:2])[0]


def _unjoined(level: Level) -> tuple[Floats, shapely.STRtree, shapely.STRtree]:
    """The walls' corners, and trees of the walls and of the measured floors."""
    ends = ends_of(level.walls)
    half = np.array([wall.thickness / 2 for wall in level.walls])
    floors = shapely.STRtree([s.outline for s in level.spaces if s.status == "measured"])
    sides = np.outer(half, (-1, 1))
    sides[half == 0] = _assumed_sides(ends[half == 0], floors)
    walls = _strips(ends, sides)
    return walls, shapely.STRtree(np.asarray(shapely.polygons(walls))), floors


@remembered
def bodies_of(level: Level) -> Bodies:
    walls, tree, floors = _unjoined(level)
    doors, jambs = _doorways(ends_of(level.doors), walls, tree)
    openings = _doorways(ends_of(level.openings), walls, tree)[0]
    windows, hosts = _windows(level, walls, tree)
    ranks = np.array(
        [(2 if wall.thickness else 1) if wall.status == "measured" else 0 for wall in level.walls]
    )
    walls, joints = joined(walls, ranks, doors, floors)
    return Bodies(walls, doors, openings, windows, jambs, hosts, joints)


def _windows(level: Level, walls: Floats, tree: shapely.STRtree) -> tuple[Floats, list[int | None]]:
    """Each window as deep as the wall that it lies in, and that wall's index if there is one."""
    ends = ends_of(level.windows)
    sides = np.tile([-ASSUMED_THICKNESS / 2, ASSUMED_THICKNESS / 2], (len(ends), 1))
    hosts: list[int | None] = [None] * len(ends)
    directions = _directions(walls)
    for index, window in enumerate(level.windows):
        near = _near(tree, window.middle[None], JOINT_REACH)[1]
        near = near[np.abs(directions[near] @ window.direction) > PARALLEL]
        if len(near):
            gaps = shapely.distance(tree.geometries[near], shapely.Point(window.middle))
            hosts[index] = host = int(near[np.argmin(gaps)])
            normal = left_of(directions[host]) * np.sign(directions[host] @ window.direction)
            sides[index] = np.sort((walls[host, [0, 3]] - window.middle) @ normal)
    return _strips(ends, sides), hosts


def widened(bodies: Floats, along: float, across: float) -> Floats:
    """The bodies grown by `along` at both ends and by `across` at both sides."""
    directions = _directions(bodies)[:, None]
    lengthwise = np.array([-along, along, along, -along])[:, None]
    sideways = np.array([-across, -across, across, across])[:, None]
    grown: Floats = bodies + lengthwise * directions + sideways * left_of(directions)
    return grown


def solid_walls(bodies: Bodies, margin: float = 0.0) -> list[Polygon]:
    """The walls grown by a margin, but not into the doorways that interrupt them."""
    walls = np.asarray(shapely.polygons(widened(bodies.walls, margin, margin)))
    doorways = np.asarray(shapely.polygons(widened(bodies.doors, 0, margin + JOINT_REACH)))
    for door, wall in bodies.jambs:
        walls[wall] -= doorways[door]
    return [part for part in shapely.get_parts(walls) if part.area]


def middles_of(bodies: Floats) -> Floats:
    """The line from the middle of each body's start to the middle of its end."""
    middles: Floats = (bodies[..., :2, :] + bodies[..., [3, 2], :]) / 2
    return middles


def leaf_in(doorway: Floats) -> Floats:
    """A closed door's leaf, in the middle of its doorway."""
    leaf: Floats = widened(doorway[None], 0, (LEAF - math.dist(doorway[0], doorway[3])) / 2)[0]
    return leaf


def _assumed_sides(ends: Floats, floors: shapely.STRtree) -> Floats:
    """Offsets of walls with one known face. The body lies behind it, short of any other floor."""
    depths = np.linspace(0, ASSUMED_THICKNESS, 5)[1:]
    offsets = np.stack([depths, -depths])[..., None] * 0.99
    probes = ends.mean(axis=1)[:, None, None] + offsets * left_of(_directions(ends))[:, None, None]
    on_floor = np.zeros(probes.shape[:3], dtype=bool)
    on_floor.flat[floors.query(shapely.points(probes.reshape(-1, 2)), predicate="within")[0]] = True
    left, right = np.cumprod(~on_floor, axis=2).sum(axis=2).T * depths[0]
    # Plans from other tools run their faces either way round.
    backwards = (right == 0) & (left > 0)
    return np.stack([np.where(backwards, 0, -right.clip(depths[0])), left * backwards], axis=1)


def _directions(ends: Floats) -> Floats:
    steps = ends[:, 1] - ends[:, 0]
    angles = np.arctan2(steps[:, 1], steps[:, 0])
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def _strips(ends: Floats, sides: Floats) -> Floats:
    """Rectangles between two offsets to the left of each line."""
    normals = left_of(_directions(ends))
    return ends[:, [0, 1, 1, 0]] + sides[:, [0, 0, 1, 1], None] * normals[:, None]


def _near(tree: shapely.STRtree, points: Floats, reach: float) -> Ints:
    """(2, n) pairs of a point and a wall."""
    return tree.query(shapely.points(points), predicate="dwithin", distance=reach)


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = (first * second).sum(axis=-1)
    return products


def _doorways(ends: Floats, walls: Floats, tree: shapely.STRtree) -> tuple[Floats, Ints]:
    """Each doorway's body, as deep as the walls that it interrupts, and its pairs with those."""
    directions = _directions(ends)
    jamb, wall = _near(tree, ends.reshape(-1, 2), JOINT_REACH)
    in_line = np.abs(_dot(directions[jamb // 2], _directions(walls)[wall])) >= PARALLEL
    jamb, wall = jamb[in_line], wall[in_line]

    # Each wall's two sides where they pass the jamb, as offsets from the door's line.
    normals = left_of(_directions(walls))[wall]
    offsets = _dot(walls[wall][:, [0, 3]] - ends.reshape(-1, 1, 2)[jamb], normals[:, None])
    offsets *= np.sign(_dot(normals, left_of(directions)[jamb // 2]))[:, None]
    sides = np.tile([np.inf, -np.inf], (len(ends), 1))
    np.minimum.at(sides[:, 0], jamb // 2, offsets.min(axis=1))
    np.maximum.at(sides[:, 1], jamb // 2, offsets.max(axis=1))
    sides[np.isinf(sides[:, 0])] = -ASSUMED_THICKNESS / 2, ASSUMED_THICKNESS / 2
    return _strips(ends, sides), np.stack([jamb // 2, wall], axis=1)


def rings_of(outline: Polygon) -> list[Floats]:
    """The anticlockwise outline, then clockwise holes, without the closing corner."""
    rings = shapely.get_rings(outline) if outline.interiors else [outline.exterior]
    return [
        shapely.get_coordinates(ring)[:-1][:: 1 if ring.is_ccw == (k == 0) else -1]
        for k, ring in enumerate(rings)
    ]
