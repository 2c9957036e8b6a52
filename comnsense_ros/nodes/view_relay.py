"""The node beside RViz that keeps the plan in view, whatever its frame, place and size.

RViz needs its fixed frame's name before any plan exists, and moves its camera only with a TF frame.
So this node passes the drawings on in a frame of its own, and gives RViz a private /tf_static
that adds three frames to the robot's.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from geometry_msgs.msg import TransformStamped, Vector3
from nav_msgs.msg import OccupancyGrid
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from comnsense_ros.nodes.display import rviz_layout
from comnsense_ros.nodes.display.framing import Framing
from comnsense_ros.nodes.display.rviz_layout import CAMERA_FRAME, CENTRE_FRAME, PLAN_FRAME, relayed
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.runtime.lifetime import Lifetime


class ViewRelay(StageNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("view_relay", lifetime)
        self._framing = Framing()
        self._links: dict[str, Any] = {}
        self._frames = self.publisher(TFMessage, relayed("tf_static"), qos.LATCHED)
        self._move_camera()
        self.create_subscription(TFMessage, "/tf_static", self._on_mounts, qos.LATCHED_QUEUE)
        for display in rviz_layout.displays_with_topics(rviz_layout.read_layout()):
            topic = display["Topic"]["Value"]
            is_latched = display["Topic"]["Durability Policy"] == "Transient Local"
            profile = qos.LATCHED if is_latched else qos.VIEW
            kind = OccupancyGrid if topic == names.GRID else MarkerArray
            output = self.publisher(kind, relayed(topic), profile)
            self.create_subscription(kind, topic, partial(self._pass_on, topic, output), profile)

    def _pass_on(self, topic: str, output: Any, message: Any) -> None:
        if topic == names.DEVICE_MARKERS and self.lifetime.access.is_open:
            # Points never leave their host.
            message.markers = [one for one in message.markers if one.type != Marker.POINTS]
        parts = [message] if topic == names.GRID else message.markers
        if topic in (names.PLAN_MARKERS, names.DEVICE_MARKERS):
            self._follow(topic, parts)
        for part in parts:
            part.header.frame_id = PLAN_FRAME
        output.publish(message)

    def _follow(self, topic: str, markers: list[Any]) -> None:
        """Until there is a plan, the first device's frame stands in for the plan's."""
        frame = next((one.header.frame_id for one in markers if one.action == Marker.ADD), "")
        if frame and (topic == names.PLAN_MARKERS or PLAN_FRAME not in self._links):
            self._publish([_link(frame, PLAN_FRAME, 0, 0, 0)])
        if self._framing.follow(topic, markers):
            self._move_camera()

    def _move_camera(self) -> None:
        x, y, z = self._framing.camera
        centre = _link(PLAN_FRAME, CENTRE_FRAME, round(x), round(y), 0)  # the grid keeps its lines
        self._publish([centre, _link(PLAN_FRAME, CAMERA_FRAME, x, y, z - rviz_layout.ORBIT_RADIUS)])

    def _on_mounts(self, message: Any) -> None:
        self._publish(message.transforms)

    def _publish(self, links: list[Any]) -> None:
        self._links |= {link.child_frame_id: link for link in links}
        self._frames.publish(TFMessage(transforms=list(self._links.values())))


def _link(parent: str, child: str, x: float, y: float, z: float) -> Any:
    link = TransformStamped(child_frame_id=child)
    link.header.frame_id = parent
    link.transform.translation = Vector3(x=float(x), y=float(y), z=float(z))
    return link
