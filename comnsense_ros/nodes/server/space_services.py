"""The services that look spaces up, in the plan as it was last published."""

from __future__ import annotations

import math
from typing import Any

import shapely
from geometry_msgs.msg import PoseStamped

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.export.goals import Goals

DOORWAY = 0.3  # m from a space, where a point in a doorway or on a wall still counts to it


def pose_message(pose: Pose2, elevation: float, frame_id: str) -> Any:
    """It has no stamp, so that TF takes its newest transform, whichever clock the robot has."""
    message = PoseStamped()
    message.header.frame_id = frame_id
    position, orientation = message.pose.position, message.pose.orientation
    position.x, position.y, position.z = map(float, (pose.x, pose.y, elevation))
    orientation.z, orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return message


class SpaceServices:
    def __init__(self, robot_radius: float) -> None:
        self.robot_radius = robot_radius
        self.show(Plan(""), "")

    def show(self, plan: Plan, frame_id: str) -> None:
        self._goals, self._frame_id = Goals(plan, self.robot_radius), frame_id

    def find_space(self, request: Any, response: Any) -> None:
        levels = [level for level in self._goals.plan.levels if level.index == request.level]
        spaces = [space for level in levels for space in level.spaces]
        if spaces and math.isfinite(request.x + request.y):
            point = shapely.Point(request.x, request.y)
            space = min(spaces, key=lambda one: (one.outline.distance(point), one.outline.area))
            if space.outline.distance(point) <= DOORWAY:
                response.found, response.id, response.kind = True, space.id, space.kind
                response.name = space.name or ""

    def get_goal(self, request: Any, response: Any) -> None:
        level, goal = self._goals.find(request.space)
        response.success, response.level = True, level.index
        response.goal = pose_message(goal.pose, level.elevation, self._frame_id)
        cut_off = ", to which no way from the storey's main floor is known" if goal.region else ""
        response.message = f"in {goal.space.id}{cut_off}"
