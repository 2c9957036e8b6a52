"""An Open-RMF building map. It cannot mark a guess, so it holds only what was measured."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from comnsense_ros.core.geometry import Floats, Point, as_point
from comnsense_ros.core.model.plan import Door, Level, Plan, Swing
from comnsense_ros.core.model.swings import WIDEST_LEAF
from comnsense_ros.export.bodies import Bodies, bodies_of, measured_part, middles_of, rings_of
from comnsense_ros.export.fleet import Storey, storeys_of
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.measures import corners_of, extent_of
from comnsense_ros.export.spurs import automatic_doors
from comnsense_ros.export.text import printable, yaml_lines

Yaml = dict[str, Any]
TYPE_CODES = {str: 1, int: 2, float: 3, bool: 4}
FLOOR_MARGIN = 0.3
"""Floors run on under the walls, so that they meet in the doorways."""
SMALLEST_HOLE = 4.0
LIFT_DOOR = 0.8
"""Its share of the cabin's side."""


def rmf_files(plan: Plan, options: Options) -> Files:
    fiducials = _fiducials(plan)
    storeys = storeys_of(plan, options.robot_radius)
    levels = {f"L{one.level.index}": _level(one) | {"fiducials": fiducials} for one in storeys}
    building = {
        "name": "plan",
        "coordinate_system": "cartesian_meters",
        "reference_level_name": next(iter(levels)),
        "levels": levels,
        "lifts": _lifts(storeys),
    }
    notes = (
        f"# Cannot be reached on L{one.level.index}: {printable(', '.join(one.lanes.unreached))}\n"
        for one in storeys
        if one.lanes.unreached
    )
    return {"plan.building.yaml": "".join([*notes, *yaml_lines(building)])}


def _fiducials(plan: Plan) -> list[list[Any]]:
    """The traffic editor aligns levels by marks of one name. All share a frame, so any will do."""
    corners = np.concatenate([corners_of(level) for level in plan.levels])
    (left, low), (right, high) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    marks = {"lower_left": (left, low), "lower_right": (right, low), "upper_right": (right, high)}
    return [[*as_point(np.array(mark)), name] for name, mark in marks.items()]


def _level(storey: Storey) -> Yaml:
    level, graph = measured_part(storey.level), storey.lanes
    vertices: dict[Point, int] = {}

    def vertex(point: ArrayLike) -> int:
        return vertices.setdefault(as_point(np.round(np.asarray(point), 3)), len(vertices))

    def edges(lines: list[tuple[ArrayLike, ArrayLike, Yaml]]) -> list[list[Any]]:
        found = {(vertex(start), vertex(end)): values for start, end, values in lines}
        return [[*ends, _parameters(values)] for ends, values in found.items() if len({*ends}) > 1]

    bodies = bodies_of(level)
    # Open-RMF gives every wall one thickness, about the line through its middle.
    middles = middles_of(bodies.walls)
    wall = {"texture_name": "default", "alpha": 1.0}
    lane = {"bidirectional": True, "graph_idx": 0, "orientation": ""}
    floor = {"texture_name": "blue_linoleum", "texture_scale": 1.0, "texture_rotation": 0.0}
    outlines, holes = _floors(level, bodies, graph.lanes)
    parts = {
        "walls": edges([(start, end, wall) for start, end in middles]),
        "doors": edges([_door(one) for one in automatic_doors(storey.level)]),
        "lanes": edges([(start, end, lane) for start, end in graph.lanes]),
        "floors": [
            {"vertices": [*map(vertex, ring)], "parameters": _parameters(floor)}
            for ring in outlines
        ],
        "holes": [{"vertices": [*map(vertex, ring)]} for ring in holes],
    }
    # A waypoint goes by its space's id, which lasts and is unique. A name need be neither.
    described = _described(storey)
    names = {
        vertex(point): [printable(id_), *([_parameters(described[id_])] if described[id_] else [])]
        for point, id_ in graph.waypoints.items()
    }
    return {
        "elevation": round(float(level.elevation), 3),
        "vertices": [[x, y, 0.0, *names.get(index, [""])] for (x, y), index in vertices.items()],
        **parts,
    }


def _described(storey: Storey) -> dict[str, Yaml]:
    level = storey.level
    found: dict[str, Yaml] = {}
    for one in level.places:
        found[one.id] = {"description": printable(one.name)} if one.name else {}
    for station in level.stations:
        found[station.id] |= {"is_parking_spot": True, "is_holding_point": True}
        if station.kind == "charger":
            found[station.id]["is_charger"] = True
    for id_, shaft in storey.lifts.items():
        found[id_]["lift_cabin"] = printable(shaft.id)
    return found


def _door(door: Door) -> tuple[Point, Point, Yaml]:
    """Open-RMF's simulation hinges every door at its start, and turns it clockwise for 1."""
    kind, swing = (
        "sliding" if door.swing is None else "hinged",
        door.swing or Swing("start", "left"),
    )
    start, end = (door.start, door.end) if swing.hinge == "start" else (door.end, door.start)
    return (
        start,
        end,
        {
            "name": printable(door.id),
            "type": f"double_{kind}" if door.length > WIDEST_LEAF else kind,
            "motion_axis": "start",
            "motion_degrees": 90.0,
            "motion_direction": -1 if (swing.side == "left") == (swing.hinge == "start") else 1,
            "plugin": "normal",
            "right_left_ratio": 1.0,
        },
    )


def _lifts(storeys: list[Storey]) -> Yaml:
    """A lift has a door on each side by which a lane enters it."""
    lifts: Yaml = {}
    for storey in storeys:
        name, centres = f"L{storey.level.index}", {v: k for k, v in storey.lanes.waypoints.items()}
        for id_, shaft in storey.lifts.items():
            ways = [lane for lane in storey.lanes.lanes if centres.get(id_) in lane]
            if not ways:
                continue
            extent = extent_of(shaft.outline)
            size, frame = np.round([extent.length, extent.width], 3), extent.frame
            lift = lifts.setdefault(
                printable(shaft.id),
                {"x": centres[id_][0], "y": centres[id_][1], "yaw": round(float(frame.yaw), 4)}
                | {"width": float(size[0]), "depth": float(size[1]), "plugins": True}
                | dict.fromkeys(
                    ("reference_floor_name", "initial_floor_name", "lowest_floor"), name
                )
                | {"doors": {}, "level_doors": {}},
            )
            out = frame.inverse().apply(ways[0]).sum(axis=0)
            axis = int(np.abs(out).argmax())
            x, y = as_point(np.eye(2)[axis] * np.sign(out[axis]) * size / 2 + 0.0)
            door = (("left", "right"), ("back", "front"))[axis][int(out[axis] > 0)]
            lift["doors"][door] = {"x": x, "y": y, "door_type": 2}
            lift["doors"][door]["width"] = round(LIFT_DOOR * float(size[1 - axis]), 3)
            lift["doors"][door]["motion_axis_orientation"] = 0.0 if axis else round(np.pi / 2, 5)
            lift["level_doors"][name], lift["highest_floor"] = [door], name
    return lifts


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
