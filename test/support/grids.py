"""nav_msgs/OccupancyGrid messages of a row of rooms."""

import math

import numpy as np

from comnsense_ros.recordings.messages.serialisation import build


def grid_message(rooms, yaw=0.0, stamp=0, **changes):
    """Each room measures 4 by 5 m, and has a door to the next. The first spans (1, 1) to (5, 6)."""
    cells = np.full((140, 40 + 83 * rooms), -1, np.int8)
    cells[18:122, 18 : 19 + 83 * rooms] = 100
    for left in range(20, 83 * rooms, 83):
        cells[20:120, left : left + 80] = 0
    cells[40:58, 20 : 17 + 83 * rooms] = 0
    fields = {"resolution": 0.05, "data": cells.ravel(), "x": 0.0} | changes
    time = build("builtin_interfaces/msg/Time", stamp, 0)
    origin = build(
        "geometry_msgs/msg/Pose",
        build("geometry_msgs/msg/Point", fields["x"], 0.0, 0.0),
        build("geometry_msgs/msg/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)),
    )
    info = build("nav_msgs/msg/MapMetaData", time, fields["resolution"], *cells.shape[::-1], origin)
    header = build("std_msgs/msg/Header", time, "map")
    return build("nav_msgs/msg/OccupancyGrid", header, info, fields["data"])
