"""A running graph's /diagnostics as lines for a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.network import reachable_from

_BAR = 20


class GraphStatus:
    def __init__(self, node: Any, executor: Any, devices: list[str]) -> None:
        self._executor = executor
        self._devices: dict[str, dict[str, str]] = {name: {} for name in devices}
        self._server: dict[str, str] = {}
        node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._take, qos.QUEUE)

    def _take(self, array: Any) -> None:
        for status in array.status:
            values = {pair.key: pair.value for pair in status.values}
            if status.name.endswith("/map_aggregator"):
                self._server = values
            elif status.name.endswith("/wall_extractor") and status.hardware_id in self._devices:
                self._devices[status.hardware_id] = values

    def wait(self, seconds: float) -> None:
        self._executor.spin_once(seconds)

    @property
    def is_replayed(self) -> bool:
        return all(values.get("progress") == "1.0" for values in self._devices.values())

    def lines(self) -> list[str]:
        width = max(map(len, [*self._devices, "plan"]))
        rows = [(name, _device_text(values)) for name, values in self._devices.items()]
        plan = "{rooms} rooms measured, {inferred_rooms} inferred, from {reports_received} reports"
        rows.append(("plan", plan.format_map(self._server) if self._server else "starting"))
        return [f"{name:{width}}  {text}" for name, text in rows]


def _device_text(values: dict[str, str]) -> str:
    if not values:
        return "starting"
    done = float(values["progress"])
    return (
        f"[{'#' * round(done * _BAR):{_BAR}}] {done:4.0%}  {values['frames']} frames, "
        f"{values['scans']} scans, {int(values['bytes_up']) / 1000:.1f} kB up"
    )


@contextmanager
def watching(devices: list[str]) -> Iterator[GraphStatus]:
    context = rclpy.Context()
    with reachable_from(network=False):
        arguments = ["--ros-args", "--disable-external-lib-logs"]
        rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node("status_display", context=context, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield GraphStatus(node, executor, devices)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()
