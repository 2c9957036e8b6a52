"""The latched topics that follow the plan."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
import shapely
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from comnsense_ros import msg
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.memo import Memo
from comnsense_ros.core.model.grammar import Guidance
from comnsense_ros.core.model.plan import Level, Plan
from comnsense_ros.core.settings.plan import ROBOT_RADIUS
from comnsense_ros.export.formats.options import ROBOT_RADII
from comnsense_ros.export.occupancy import UNKNOWN, occupancy_of
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.nodes.display.markers import DEFAULT_FRAME
from comnsense_ros.nodes.display.plan_markers import plan_markers, query_markers
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.interfaces.channels import Channels
from comnsense_ros.nodes.interfaces.conversion import placements_to_message, sequence
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.server.goal_topic import GoalTopic
from comnsense_ros.nodes.server.space_services import SpaceServices
from comnsense_ros.server.snapshot import Planned

_SERVE_PERIOD = 1.0


def queries_message(plan: Plan, header: Any, to_frame: Pose2) -> Any:
    queries = [
        msg.Query(
            id=query.id,
            level=level.index,
            rank=query.rank,
            reason=query.reason,
            stand=to_frame.apply(query.stand),
            heading=float((to_frame @ Pose2(yaw=query.heading)).yaw),
            action=query.action,
            space=query.space or "",
            area=sequence(to_frame.apply(shapely.get_coordinates(query.area.exterior)[:-1])),
        )
        for level in plan.levels
        for query in level.queries
    ]
    return msg.Queries(header=header, queries=queries)


def grid_message(level: Level | None, header: Any) -> Any:
    # rviz2 ignores a grid with no cells, and would go on showing the last one.
    grid = OccupancyGrid(header=header, data=[UNKNOWN])
    grid.info.height, grid.info.width, grid.info.resolution = 1, 1, 1.0
    if level and level.walls:
        occupancy = occupancy_of(level, coarsen=True)
        grid.info.height, grid.info.width = occupancy.cells.shape
        grid.info.resolution = float(occupancy.resolution)
        corner = grid.info.origin.position
        corner.x, corner.y, corner.z = map(float, (*occupancy.origin, level.elevation))
        grid.data = sequence(occupancy.cells, np.int8)
    return grid


class PlanTopics:
    def __init__(self, node: StageNode) -> None:
        self._node = node
        self._frame_id = node.option("frame_id", "", "In headers. Empty: the anchor's own.")
        self._grid_level = node.option(
            "grid_level", 0, "The storey of the grid and goals.", (0, 1000)
        )
        meaning = "Goals and lanes keep this many metres from walls and obstacles."
        radius = node.option("robot_radius", ROBOT_RADIUS, meaning, ROBOT_RADII)
        self.spaces = SpaceServices(radius)
        self._guidance = node.publisher(msg.Guidance, names.GUIDANCE, qos.LATCHED)
        self._plan = node.publisher(msg.FloorPlan, names.PLAN, qos.LATCHED)
        self._queries = node.publisher(msg.Queries, names.QUERIES, qos.LATCHED)
        self._grid = node.publisher(OccupancyGrid, names.GRID, qos.LATCHED)
        self._plan_markers = node.publisher(MarkerArray, names.PLAN_MARKERS, qos.LATCHED)
        self._query_markers = node.publisher(MarkerArray, names.QUERY_MARKERS, qos.LATCHED)
        self._device_queries = Channels(node, msg.Queries, names.queries_of)
        self._goals = GoalTopic(node, radius)
        self._memo = Memo()
        self._served: set[str] = set()
        self._serve_at = 0.0
        self.newest: Any = None

    @property
    def is_watched(self) -> bool:
        outputs = self._plan, self._queries, self._grid, self._plan_markers, self._query_markers
        return any(output.get_subscription_count() for output in outputs)

    def guide(self, guidance: Guidance, plan: Plan) -> None:
        elevations = [level.elevation for level in plan.levels]
        frame_id = self._frame_id or plan.frame_id
        self._guidance.publish(placements_to_message(guidance.placements, frame_id, elevations))

    def publish(self, planned: Planned) -> None:
        with self._memo.in_use():
            self._publish(planned)

    def _publish(self, planned: Planned) -> None:
        plan = planned.outcome.plan
        self.guide(planned.guidance, plan)
        header = self._header(self._frame_id or plan.frame_id or DEFAULT_FRAME)
        self.spaces.show(plan, header.frame_id)
        statuses = [room.status for level in plan.levels for room in level.rooms]
        self.newest = msg.FloorPlan(
            header=header,
            rooms=statuses.count("measured"),
            inferred_rooms=statuses.count("inferred"),
            reports=len(planned.outcome.scans),
            geojson=plan_to_json(plan),
        )
        self._plan.publish(self.newest)
        self._queries.publish(queries_message(plan, header, Pose2()))
        shown = next((level for level in plan.levels if level.index == self._grid_level), None)
        self._grid.publish(grid_message(shown, header))
        self._goals.show(shown, planned.outcome.scans, header.frame_id)
        self._plan_markers.publish(plan_markers(plan, header.frame_id))
        self._query_markers.publish(query_markers(plan, header.frame_id))
        self._served.clear()

    def advertise(self, device: str) -> None:
        """Tools such as `ros2 topic echo` learn a topic's type from its publisher."""
        self._device_queries.open(device)

    def serve_devices(self, planned: Planned) -> None:
        """Send the queries, in each device's own frame, to subscribers that lack the newest."""
        self._goals.serve()
        if time.monotonic() < self._serve_at:
            return
        self._serve_at = time.monotonic() + _SERVE_PERIOD
        outcome, guidance = planned.outcome, planned.guidance
        newest = {scan.report.device: scan.report for scan in outcome.scans}
        for device, report in newest.items():
            topic = self._node.resolve_topic_name(names.queries_of(device))
            if device not in self._served and self._node.count_subscribers(topic):
                self._served.add(device)
                to_device = guidance.placements[report.key.recording].pose.inverse()
                message = queries_message(outcome.plan, self._header(report.frame_id), to_device)
                self._device_queries.publish(device, message)

    def _header(self, frame_id: str) -> Any:
        return Header(frame_id=frame_id, stamp=self._node.get_clock().now().to_msg())
