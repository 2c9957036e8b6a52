"""The lanes as graphs for Nav2's route server: GeoJSON in metres, a file for each storey."""

from __future__ import annotations

import json
from typing import Any

from comnsense_ros.core.geometry import Point
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.fleet import Storey, storeys_of
from comnsense_ros.export.formats.options import Files, Options

Json = dict[str, Any]


def nav2_route_files(plan: Plan, options: Options) -> Files:
    return {
        f"level_{one.level.index}_route.geojson": json.dumps(_graph(one, plan.frame_id), indent=1)
        + "\n"
        for one in storeys_of(plan, options.robot_radius)
    }


def _graph(storey: Storey, frame: str) -> Json:
    """Nodes and edges share one range of ids, and an edge leads one way."""
    level, lanes = storey.level, storey.lanes
    about: dict[str, Json] = {}
    for one in level.places:
        about[one.id] = {"id": one.id, "kind": one.kind} | ({"name": one.name} if one.name else {})
    for station in level.stations:
        about[station.id]["yaw"] = float(station.heading)
    ends = dict.fromkeys(end for lane in lanes.lanes for end in lane)
    nodes: dict[Point, int] = {point: number for number, point in enumerate(ends)}
    features = []
    for point, number in nodes.items():
        named = {"metadata": about[lanes.waypoints[point]]} if point in lanes.waypoints else {}
        features.append(_feature("Point", point, {"id": number, "frame": frame, **named}))
    for start, end in (way for lane in lanes.lanes for way in (lane, lane[::-1])):
        ids = {"id": len(features), "startid": nodes[start], "endid": nodes[end]}
        features.append(_feature("MultiLineString", [[start, end]], ids))
    return {"type": "FeatureCollection", "unreachable": lanes.unreached, "features": features}


def _feature(kind: str, coordinates: object, properties: Json) -> Json:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}
