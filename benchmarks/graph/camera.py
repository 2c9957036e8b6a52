"""A simulated 640x480 camera at 30 Hz that can walk for as long as one likes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import cache
from itertools import chain, cycle
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import serialize_message
from support.graph import Graph, Process
from support.graph_camera import Camera, image_messages, pose_message

from comnsense_ros.core.model.frames import Frame
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.graph import Server, device_nodes, server_nodes

RATE = 30.0
_RAY_CAST_RATE = 5.0  # poses go at this rate, and each image six times around its pose


@cache
def _walk() -> list[Frame]:
    sensor = DepthCamera(640, 480, _RAY_CAST_RATE)
    (device,) = simulate(plan_from_grammar(rooms=4), visited=0.5, sensor=sensor).devices
    pose_lookup = PoseLookup(Settings().recording)
    return [f for event in device.events() for f in pose_lookup.push(event)] + pose_lookup.finish()


class Rig:
    """The whole live graph, and a camera's driver in this process."""

    def __init__(
        self, graph: Graph, scratch: Path, settling: float = 5.0, **extractor_environment: str
    ) -> None:
        self._frames = _walk()
        nodes = server_nodes("/", Server(scratch / "survey")) + device_nodes("/", "cam", Settings())
        self.nodes: dict[str, Process] = {}
        for node in nodes:
            environment = extractor_environment if node.executable == "wall_extractor" else {}
            self.nodes[node.executable] = graph.start(node, **environment)
        self.probe = graph.probe()
        self.health: dict[str, Any] = {}
        self.probe.listen(DiagnosticArray, names.DIAGNOSTICS, self._on_health, qos.QUEUE)
        self._camera = Camera(self.probe, "/cam/depth")
        self._camera.track("/cam/pose")
        self._camera.await_listener()
        self.probe.until(lambda: self.probe.node.count_services(f"/cam/{names.ASSESS_QUALITY}"))
        self.probe.spin(settling)

    def _on_health(self, array: Any) -> None:
        for status in array.status:
            self.health |= {pair.key: pair.value for pair in status.values}

    def wait_until(self, moment: float) -> None:
        """Even a sender that is behind its time hears the nodes' counts."""
        self.probe.spin(max(moment - time.monotonic(), 0.001))

    def count(self, key: str) -> int:
        return int(self.health.get(key, 0))

    def stream(self, seconds: float) -> Iterator[int]:
        """Sends a frame at each step: along the walk, back again, and so on."""
        repeats = round(RATE / _RAY_CAST_RATE)
        there_and_back = cycle(chain(self._frames, reversed(self._frames)))
        for number in range(round(seconds * RATE)):
            if number % repeats == 0:
                frame: Any = next(there_and_back)
                image, info = image_messages(0.0, frame.reading.depth, frame.reading.rays)
                encoded = list(map(serialize_message, (pose_message(0.0, frame.pose), info, image)))
            has_pose = number % repeats == repeats // 2
            self._camera.send_encoded(1000 + number / RATE, *encoded, has_pose)
            yield number + 1
