"""The goals of a robot that explores by itself."""

from __future__ import annotations

from collections.abc import Sequence

from geometry_msgs.msg import PoseStamped

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Level
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.server.space_services import pose_message
from comnsense_ros.server.guidance.next_goal import GoalChooser


class GoalTopic:
    """Goals are chosen only while someone subscribes, so none is given up before Nav2 has begun."""

    def __init__(self, node: StageNode, robot_radius: float) -> None:
        meaning = "The device that follows next_goal. Empty: the one that reported last."
        self._node, self._chooser = (
            node,
            GoalChooser(robot_radius, node.option("robot", "", meaning)),
        )
        self._publisher = node.publisher(PoseStamped, names.NEXT_GOAL, qos.LATCHED)
        self._newest: tuple[Level, Sequence[PlacedScan], str] | None = None
        self._served = 0
        """This many subscribers have had the newest plan's goal."""
        self._has_goal = False

    def show(self, level: Level | None, scans: Sequence[PlacedScan], frame_id: str) -> None:
        self._newest, self._served = (level, scans, frame_id) if level else None, 0

    def serve(self) -> None:
        """Nav2 asks for no latched messages, so the goal is sent again to each new subscriber."""
        served, self._served = self._served, self._publisher.get_subscription_count()
        if not self._newest or self._served <= served:
            return
        level, scans, frame_id = self._newest
        if goal := self._chooser.choose(level, scans):
            pose = Pose2(*goal.stand, goal.heading)
            self._publisher.publish(pose_message(pose, level.elevation, frame_id))
        elif self._has_goal:
            self._node.note("no goal is left: the robot has been wherever it can go")
        self._has_goal = goal is not None
