"""An Open-RMF building map. It cannot mark a guess, so it holds only what was measured."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
import shapely
import yaml
from numpy.typing import ArrayLike

from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.model.plan import Door, Level, Plan
from comnsense_ros.export.bodies import Bodies, bodies_of, measured_part, rings_of
from comnsense_ros.export.door_symbols import WIDEST_LEAF
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.lanes import lanes_of
from comnsense_ros.export.measures import corners_of
from comnsense_ros.export.text import printable

Yaml = dict[str, Any]
TYPE_CODES = {str: 1, int: 2, float: 3, bool: 4}
FLOOR_MARGIN = 0.3
"""Floors run on under the walls, so that they meet in the doorways."""
SMALLEST_HOLE = 4.0


def rmf_files(plan: Plan, options: Options) -> Files:
    fiducials = _fiducials(plan)
    levels = {
        f"L{level.index}": _level(level, options.robot_radius) | {"fiducials": deepcopy(fiducials)}
        for level in plan.levels
    }
    building = {
        "name": "plan",
        "coordinate_system": "cartesian_meters",
        "reference_level_name": next(iter(levels)),
        "levels": levels,
        "lifts": {},
    }
    text = yaml.safe_dump(
        building, sort_keys=False, default_flow_style=None, width=1000, allow_unicode=True
    )
    return {"plan.building.yaml": text}


def _fiducials(plan: Plan) -> list[list[Any]]:
    """The traffic editor aligns levels by marks of one name. All share a frame, so any will do."""
    corners = np.concatenate([corners_of(level) for level in plan.levels])
    (left, low), (right, high) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    marks = {"lower_left": (left, low), "lower_right": (right, low), "upper_right": (right, high)}
    return [[*as_point(np.array(mark)), name] for name, mark in marks.items()]


def _level(whole: Level, robot_radius: float) -> Yaml:
    level = measured_part(whole)
    vertices: dict[Point, int] = {}

    def vertex(point: ArrayLike) -> int:
        return vertices.setdefault(as_point(np.round(np.asarray(point), 3)), len(vertices))

    def edges(lines: list[tuple[ArrayLike, ArrayLike, Yaml]]) -> list[list[Any]]:
        found = {(vertex(start), vertex(end)): values for start, end, values in lines}
        return [[*ends, _parameters(values)] for ends, values in found.items() if len({*ends}) > 1]

    bodies = bodies_of(level)
    graph = lanes_of(whole, robot_radius)
    # Open-RMF gives every wall one thickness, about the line through its middle.
    middles = (bodies.walls[:, :2] + bodies.walls[:, [3, 2]]) / 2
    wall = {"texture_name": "default", "alpha": 1.0}
    lane = {"bidirectional": True, "graph_idx": 0, "orientation": ""}
    floor = {"texture_name": "blue_linoleum", "texture_scale": 1.0, "texture_rotation": 0.0}
    outlines, holes = _floors(level, bodies, graph.lanes)
    parts = {
        "walls": edges([(start, end, wall) for start, end in middles]),
        "doors": edges([(door.start, door.end, _door(door)) for door in level.doors]),
        "lanes": edges([(start, end, lane) for start, end in graph.lanes]),
        "floors": [
            {"vertices": [*map(vertex, ring)], "parameters": _parameters(floor)}
            for ring in outlines
        ],
        "holes": [{"vertices": [*map(vertex, ring)]} for ring in holes],
    }
    # A waypoint goes by its space's id, which lasts and is unique. A name need be neither.
    described = {
        s.id: [_parameters({"description": printable(s.name)})] for s in level.spaces if s.name
    }
    names = {
        vertex(point): [printable(id_), *described.get(id_, ())]
        for point, id_ in graph.waypoints.items()
    }
    return {
        "elevation": round(float(level.elevation), 3),
        "vertices": [[x, y, 0.0, *names.get(index, [""])] for (x, y), index in vertices.items()],
        **parts,
    }


def _door(door: Door) -> Yaml:
    return {
        "name": printable(door.id),
        "type": "double_hinged" if door.length > WIDEST_LEAF else "hinged",
        "motion_axis": "start",
        "motion_degrees": 90.0,
        "motion_direction": 1,
        "plugin": "normal",
        "right_left_ratio": 1.0,
    }


def _floors(
    level: Level, bodies: Bodies, lanes: list[tuple[Point, Point]]
) -> tuple[list[Floats], list[Floats]]:
    areas = [*(space.outline for space in level.spaces), *map(shapely.Polygon, bodies.doors)]
    paths = map(shapely.LineString, lanes)  # A lane may cross seen floor that is in no space.
    floor = shapely.union_all(
        shapely.buffer([*areas, *paths], FLOOR_MARGIN, join_style="mitre", mitre_limit=2)
    )
    parts = [part for part in shapely.get_parts(floor.simplify(0.05)) if not part.is_empty]
    islands = shapely.STRtree(parts)
    outlines: list[Floats] = []
    holes: list[Floats] = []
    for outline, *inner in map(rings_of, parts):
        outlines.append(outline)
        # Open-RMF cuts a hole out of every floor, also out of one that lies inside it.
        holes += [
            ring
            for ring, hole in zip(inner, map(shapely.Polygon, inner), strict=True)
            if hole.area > SMALLEST_HOLE and not len(islands.query(hole, predicate="contains"))
        ]
    return outlines, holes


def _parameters(values: Yaml) -> Yaml:
    return {name: [TYPE_CODES[type(value)], value] for name, value in values.items()}
