"""From a cloud to described patches."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.quality.features.descriptors import describe
from comnsense_ros.quality.features.narf import key_points
from comnsense_ros.quality.features.range_image import FINEST_CELL, RangeImage, project

RADIUS_PER_RESOLUTION = 35.0
"""In metres a radian, this gives 6 cm for a Kinect, and as many points a patch for any sensor."""
LEAST_RADIUS = 0.06
"""A finer sensor's patches hold more points, and so stay good farther away."""
SUPPORT = 0.2
"""This is NARF's support size at the finest cells. It grows with them."""
BLOCK = 6
"""Each square with this many cells a side holds a patch."""
FEWEST_BLOCKS = 48


@dataclass(frozen=True, eq=False)
class DescribedPatches:
    image: RangeImage
    centres: Ints
    """These are cells of the image."""
    features: Floats
    key_points: int
    """So many come first. The others fill in where NARF finds nothing, as on a bare wall."""
    radius: float

    @property
    def positions(self) -> Floats:
        return self.image.cells[self.centres]


def describe_cloud(cloud: Floats, radius: float = 0.0) -> DescribedPatches | None:
    """It returns None for next to no points. A radius of 0 follows the sensor's resolution."""
    image = project(cloud)
    if image is None:
        return None
    radius = radius or max(RADIUS_PER_RESOLUTION * image.resolution, LEAST_RADIUS)
    keys = key_points(image, SUPPORT * image.steps[1] / FINEST_CELL)
    # A patch that holds the sensor itself is of its mount, or of the hand.
    clear = np.einsum("ij,ij->i", image.cells, image.cells) > min(radius, 0.3) ** 2
    keys = keys[clear[keys]]
    centres = np.concatenate([keys, _fill_in(image, keys, clear)])
    if not len(centres):
        return None
    features = describe(image, centres, radius)
    return DescribedPatches(image, centres, features, len(keys), radius)


def _fill_in(image: RangeImage, keys: Ints, allowed: Bools) -> Ints:
    """It finds the allowed cell nearest the middle of each block that has no key point."""
    wide = min(BLOCK, max(2, math.isqrt(len(image.cells) // FEWEST_BLOCKS)))
    tall = max(1, round(wide * image.steps[1] / image.steps[0]))
    rows, columns = np.divmod(np.arange(len(image.cells)), image.width)
    block = rows // tall * image.width + columns // wide
    off_middle = (rows % tall - tall // 2) ** 2 + (columns % wide - wide // 2) ** 2
    taken = np.zeros(len(block), dtype=bool)
    taken[block[keys]] = True
    free = np.flatnonzero(allowed & ~taken[block])
    free = free[np.argsort(off_middle[free].astype(np.uint8), kind="stable")]
    return free[np.unique(block[free], return_index=True)[1]]
