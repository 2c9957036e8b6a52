"""Each space's goal pose, with the fields of geometry_msgs/Pose."""

from __future__ import annotations

import math
from typing import Any

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level, Plan, Space, Station
from comnsense_ros.export.fleet import warn_of
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.goals import goals_of, unreached_of
from comnsense_ros.export.roadmap import roadmap_of
from comnsense_ros.export.text import yaml_lines


def goals_files(plan: Plan, options: Options) -> Files:
    entries, stations = [], []
    without: list[str] = []
    unreachable: list[str] = []
    for level in plan.levels:
        roadmap = roadmap_of(level, options.robot_radius)
        goals = goals_of(level, roadmap)
        entries += [_entry(goal.space, goal.pose, goal.region, level) for goal in goals]
        for one in level.stations:
            if one.id in roadmap.places:
                region = int(roadmap.regions[roadmap.places[one.id]])
                stations.append(_entry(one, Pose2(*one.at, one.heading), region, level))
        cut_off = unreached_of(level, roadmap, goals)
        warn_of(cut_off, level, options.robot_radius)
        unreachable += cut_off
        served = {goal.space.id for goal in goals}
        without += [space.id for space in level.spaces if space.id not in served]
    content = {
        "frame_id": plan.frame_id,
        "robot_radius": float(options.robot_radius),
        "goals": entries,
        "stations": stations,
        "without_goal": without,
        "unreachable": unreachable,
    }
    return {"goals.yaml": "".join(yaml_lines(content))}


def _entry(place: Space | Station, pose: Pose2, region: int, level: Level) -> dict[str, Any]:
    z, w = (round(part(pose.yaw / 2), 4) for part in (math.sin, math.cos))
    x, y, height = (round(float(value), 3) for value in (pose.x, pose.y, level.elevation))
    return {
        "id": place.id,
        "name": place.name,
        "kind": place.kind,
        "level": level.index,
        "region": region,
        "pose": {
            "position": {"x": x, "y": y, "z": height},
            "orientation": {"x": 0.0, "y": 0.0, "z": z, "w": w},
        },
    }
