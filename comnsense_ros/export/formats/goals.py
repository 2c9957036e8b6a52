"""Each space's goal pose, with the fields of geometry_msgs/Pose."""

from __future__ import annotations

import math
from typing import Any

import yaml

from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.export.formats.options import Files, Options
from comnsense_ros.export.goals import Goal, goals_of
from comnsense_ros.export.roadmap import roadmap_of


def goals_files(plan: Plan, options: Options) -> Files:
    entries = []
    without: list[str] = []
    for level in plan.levels:
        goals = goals_of(level, roadmap_of(level, options.robot_radius))
        entries += [_entry(goal, level) for goal in goals]
        served = {goal.space.id for goal in goals}
        without += [space.id for space in level.spaces if space.id not in served]
    content = {
        "frame_id": plan.frame_id,
        "robot_radius": float(options.robot_radius),
        "goals": entries,
        "without_goal": without,
    }
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return {"goals.yaml": text}


def _entry(goal: Goal, level: Level) -> dict[str, Any]:
    pose = goal.pose
    z, w = (round(part(pose.yaw / 2), 6) for part in (math.sin, math.cos))
    return {
        "id": goal.space.id,
        "name": goal.space.name,
        "kind": goal.space.kind,
        "level": level.index,
        "region": goal.region,
        "pose": {
            "position": {"x": pose.x, "y": pose.y, "z": round(float(level.elevation), 3)},
            "orientation": {"x": 0.0, "y": 0.0, "z": z, "w": w},
        },
    }
