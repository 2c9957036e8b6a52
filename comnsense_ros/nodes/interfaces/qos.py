"""The graph's qualities of service. All are reliable."""

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


LATCHED = latched(1)
LATCHED_QUEUE = latched(1000)
"""This is for what many devices send at once, perhaps before its reader has started."""
QUEUE = QoSProfile(depth=1000)
NEWEST = QoSProfile(depth=1)
LOSSLESS = QoSProfile(history=HistoryPolicy.KEEP_ALL)
VIEW = QoSProfile(depth=10)
