"""A node's state on /diagnostics, published while someone subscribes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode

PERIOD = 1.0


class Health(NamedTuple):
    trouble: str
    """What is wrong, or else empty."""
    values: Mapping[str, object]


def diagnose(node: StageNode, hardware_id: str, examine: Callable[[], Health]) -> None:
    """Publish the node's health, and log each new trouble."""
    publisher = node.publisher(DiagnosticArray, names.DIAGNOSTICS, qos.VIEW)
    name = node.get_fully_qualified_name()
    told = ""

    def report() -> None:
        nonlocal told
        trouble, values = examine()
        gist = re.sub(r"[-\d.]+", "", trouble)  # its counts and stamps change each time
        if gist and gist != told:
            node.warn(trouble, again=True)
        told = gist
        if publisher.get_subscription_count():
            status = DiagnosticStatus(
                level=DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK,
                name=name,
                message=trouble or "working",
                hardware_id=hardware_id,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
            array = DiagnosticArray(status=[status])
            array.header.stamp = node.get_clock().now().to_msg()
            publisher.publish(array)

    node.every(PERIOD, report)
