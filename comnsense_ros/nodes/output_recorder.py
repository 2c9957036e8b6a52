"""The node that saves the graph's outputs as an MCAP file, for RViz or Foxglove."""

from __future__ import annotations

import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from diagnostic_msgs.msg import DiagnosticArray
from mcap.writer import Writer
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from visualization_msgs.msg import MarkerArray

from comnsense_ros import msg
from comnsense_ros.core.storage.files import write_files, writing
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.runtime.lifetime import Lifetime
from comnsense_ros.server.store.erasure import GRAPH_PARTIAL, GRAPH_RECORDING

_LATCHED = {
    names.PLAN: msg.FloorPlan,
    names.QUERIES: msg.Queries,
    names.TRACES: msg.Trace,
    names.MOTIONS: msg.Motion,
    names.INFERENCES: msg.Inference,
    names.HYPOTHESES: msg.Hypothesis,
    names.GRID: OccupancyGrid,
    names.PLAN_MARKERS: MarkerArray,
    names.QUERY_MARKERS: MarkerArray,
    names.TRACE_MARKERS: MarkerArray,
    names.HYPOTHESIS_MARKERS: MarkerArray,
}
_PASSING = {
    names.BOX_MARKERS: MarkerArray,
    names.PATCH_MARKERS: MarkerArray,
    names.DIAGNOSTICS: DiagnosticArray,
}
# With this, `ros2 bag play` latches these topics again. Humble reads policies only as numbers.
_LATCHED_OFFER = (
    "- {history: 1, depth: 1, reliability: 1, durability: 1,"
    " deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0}, liveliness: 1,"
    " liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions: false}"
)


def _message_types() -> Any:
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)  # where the wheels put share/
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in Path(get_package_share_directory("comnsense_ros"), "msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"comnsense_ros/msg/{file.stem}"))
    return store


class OutputRecorder(StageNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("output_recorder", lifetime)
        self._path = (
            self.required_path("output", f"The folder for {GRAPH_RECORDING}.") / GRAPH_RECORDING
        )
        self._partial = self._path.with_name(GRAPH_PARTIAL)
        self._writer: Any = None
        self._store = _message_types()
        self._channels: dict[str, int] = {}
        for topic, message_type in (_LATCHED | _PASSING).items():
            profile = qos.LATCHED_QUEUE if topic in _LATCHED else qos.QUEUE
            write = partial(self._write, topic, message_type)
            if topic != names.TRACES:
                self.create_subscription(message_type, topic, write, profile, raw=True)
        self.create_subscription(
            msg.GuidedTrace, names.GUIDED_TRACES, self._on_trace, qos.LATCHED_QUEUE
        )

    def _on_trace(self, message: Any) -> None:
        """Only what the aggregator passes on is saved, so no withdrawn device's trace is."""
        self._write(names.TRACES, msg.Trace, serialize_message(message.trace))

    def _write(self, topic: str, message_type: Any, data: bytes) -> None:
        with writing(self._path):
            self._drop_if_erased()
            if self._writer is None:
                if topic not in _LATCHED:  # the folder is the aggregator's to make
                    return
                self._file = self._partial.open("wb")
                self._writer = Writer(self._file)
                self._writer.start("ros2", "comnsense_ros")
            if topic not in self._channels:
                self._channels[topic] = self._register(topic, message_type)
            now = time.time_ns()
            self._writer.add_message(self._channels[topic], now, data, now)

    def _drop_if_erased(self) -> None:
        """A withdrawal removes the file, and the recording then starts again."""
        if self._writer and not self._partial.exists():
            self._file.close()
            self._writer, self._channels = None, {}

    def _register(self, topic: str, message_type: Any) -> int:
        name = f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"
        definition, _ = self._store.generate_msgdef(name, ros_version=2)
        schema = self._writer.register_schema(name, "ros2msg", definition.encode())
        offer = {"offered_qos_profiles": _LATCHED_OFFER if topic in _LATCHED else ""}
        resolved = self.resolve_topic_name(topic)
        return int(self._writer.register_channel(resolved, "cdr", schema, offer))

    def close(self) -> None:
        self._drop_if_erased()
        if self._writer is None:
            return
        with writing(self._path):
            with self._file:
                self._writer.finish()
            if self.lifetime.abandoned:
                self._partial.unlink(missing_ok=True)
            else:
                write_files({GRAPH_RECORDING: self._partial}, self._path.parent, self.warn)
