"""Whether a level is drawn as a building. These figures need no truth."""

from __future__ import annotations

import numpy as np
import shapely

from comnsense_ros.core.geometry.segments import ends_of, lengths_of, lines_of, ring_edges
from comnsense_ros.core.model.plan import Level

TOUCH = 0.02  # m
REVEAL = 0.35  # m from a door's line to the faces of its wall


def soundness(level: Level) -> dict[str, float]:
    ways = (*level.doors, *level.openings)
    halves = np.array([wall.thickness / 2 for wall in level.walls])
    lines = lines_of(ends_of((*level.walls, *ways)))
    bodies = shapely.buffer(lines, np.r_[halves.clip(1e-3), [REVEAL] * len(ways)], cap_style="flat")
    bodies = [*bodies, *(one.outline for one in level.fixtures if one.kind != "obstacle")]
    solid = shapely.union_all(bodies).buffer(TOUCH, join_style="mitre")
    tips = shapely.points(ends_of(level.walls).reshape(-1, 2))
    tip, body = shapely.STRtree(bodies).query(tips, "dwithin", TOUCH + halves.repeat(2))
    corners = [_corners(room.outline) for room in level.rooms if room.status == "measured"]
    off_square = np.abs(np.concatenate([np.empty(0), *corners]) - 90)
    open_length = lengths_of(ends_of(level.openings)).sum()
    return {
        "enclosed": np.mean([(s.outline.boundary - solid).length < 0.1 for s in level.spaces]),
        "open_share": open_length / (open_length + lengths_of(ends_of(level.walls)).sum()),
        "loose_ends": (len(tips) - len(np.unique(tip[body != tip // 2]))) / len(level.spaces),
        "walls": len(level.walls) / len(level.spaces),
        "corners": np.median([len(own) for own in corners] or [0]),
        "square": np.sum(off_square <= 0.2) / max(np.sum(off_square <= 3), 1),
    }


def _corners(outline: shapely.Polygon) -> np.ndarray:
    """The turn at each corner, in degrees."""
    edges = ring_edges(shapely.get_coordinates(outline.simplify(0.005).exterior)[:-1])
    steps = (edges[:, 1] - edges[:, 0]) @ (1, 1j)
    return np.degrees(np.abs(np.angle(np.roll(steps, 1) / steps)))
