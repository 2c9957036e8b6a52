"""What rays kept ending in and no wall accounts for, and the floor that is left."""

from __future__ import annotations

import numpy as np
import shapely
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.server.floor.evidence.occupancy import Occupancy

_TOLERANCE = 0.035  # m
_AROUND = np.ones((3, 3), bool)


def find_obstacles(occupancy: Occupancy, walls: Floats, doors: Floats) -> list[shapely.Polygon]:
    """Returns that no free floor comes near lie inside a wall, or beyond a window."""
    grid = occupancy.grid
    drawn = ndimage.binary_dilation(grid.stroke(np.concatenate([walls, doors])), _AROUND)
    near_floor = ndimage.binary_dilation(occupancy.free, _AROUND, iterations=3)
    struck = ndimage.binary_closing(occupancy.struck & near_floor, _AROUND[:2, :2]) & ~drawn
    return _polygons(occupancy, struck & ~occupancy.walked, 0.4)


def seen_floor(occupancy: Occupancy) -> list[shapely.Polygon]:
    return _polygons(occupancy, occupancy.free & ~occupancy.struck, 0.6)


def _polygons(occupancy: Occupancy, mask: Bools, level: float) -> list[shapely.Polygon]:
    parts = shapely.simplify(shapely.get_parts(occupancy.grid.outline(mask, level)), _TOLERANCE)
    return [part for part in parts if part.is_valid and part.area > 0]
