"""From a cloud to described patches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.quality.descriptors import LENGTH, describe
from comnsense_ros.quality.narf import key_points
from comnsense_ros.quality.range_image import FINEST_CELL, RangeImage, project

RADIUS_PER_RESOLUTION = 35.0
"""Metres a radian. Gives 6 cm for a Kinect, and as many points a patch for any other sensor."""
SUPPORT = 0.2
"""NARF's support size at the finest cells. It grows with them."""
BLOCK = 6
"""Cells. Each square of this side holds a patch."""


@dataclass(frozen=True, eq=False)
class DescribedPatches:
    positions: Floats
    features: Floats
    key_points: int
    """So many come first. The others fill in where NARF finds nothing, as on a bare wall."""
    radius: float


def describe_cloud(cloud: Floats, radius: float = 0.0) -> DescribedPatches:
    image = project(cloud)
    if image is None:
        return DescribedPatches(np.zeros((0, 3)), np.zeros((0, LENGTH)), 0, radius)
    radius = radius or patch_radius(image)
    keys = key_points(image, SUPPORT * image.steps[1] / FINEST_CELL)
    centres = np.concatenate([keys, _fill_in(image, keys)])
    features = describe(image, centres, radius)
    return DescribedPatches(image.cells[centres], features, len(keys), radius)


def patch_radius(image: RangeImage) -> float:
    return RADIUS_PER_RESOLUTION * image.resolution


def _fill_in(image: RangeImage, keys: Ints) -> Ints:
    """The seen cell nearest the middle of each block that has no key point."""
    tall = max(1, round(BLOCK * image.steps[1] / image.steps[0]))
    rows, columns = np.divmod(np.arange(len(image.cells)), image.width)
    block = rows // tall * image.width + columns // BLOCK
    off_middle = (rows % tall - tall // 2) ** 2 + (columns % BLOCK - BLOCK // 2) ** 2
    taken = np.zeros(len(block), dtype=bool)
    taken[block[keys]] = True
    free = np.flatnonzero(np.isfinite(image.cells[:, 0]) & ~taken[block])
    free = free[np.argsort(off_middle[free].astype(np.uint8), kind="stable")]
    return free[np.unique(block[free], return_index=True)[1]]
