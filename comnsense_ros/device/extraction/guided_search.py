"""Looking for walls where a hypothesis puts them.

A box is widened until it holds a wall. The boxes show how well the grammar guessed, but every
sample keeps its own normal, so that a hypothesis cannot move, invent or hide a face.
"""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.segments import directions_of, lengths_of, relative
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.samples import Samples

PROBES = 4000  # samples of a scan that may be tried
MIN_PROBES = 12  # on a wall
MAX_WALLS = 64
WIDENINGS = (1, 2, 4)
PARALLEL = math.cos(math.radians(20))


def search_boxes(samples: Samples, walls: Floats, settings: DeviceSettings) -> Floats:
    """Give the (n, 4, 2) corners of the boxes in which the search ended."""
    walls = walls[lengths_of(walls) > 0.5][:MAX_WALLS]
    probes = np.arange(0, len(samples.points), len(samples.points) // PROBES * 2 + 7)
    found = samples.normals[probes]
    max_rise = math.cos(math.radians(settings.normal_angle))
    upright = found.any(axis=1) & (np.abs(found[:, 2]) < max_rise)
    along, off = relative(walls, samples.points[probes[upright], :2].astype(np.float64))
    normals = left_of(directions_of(walls))
    abreast = (along > 0) & (along < lengths_of(walls)[:, None])
    parallel = np.abs(normals @ found[upright, :2].T) > PARALLEL
    half_widths, empty = np.zeros(len(walls)), np.ones(len(walls), bool)
    for widening in WIDENINGS:
        half_widths[empty] = widening * settings.box_width / 2
        inside = abreast & (np.abs(off) < half_widths[:, None])
        count, agreeing = inside.sum(axis=1), (inside & parallel).sum(axis=1)
        empty &= (count < MIN_PROBES) | (agreeing < settings.normal_share * count)
    across = normals * half_widths[:, None]
    return np.stack(
        [walls[:, 0] - across, walls[:, 1] - across, walls[:, 1] + across, walls[:, 0] + across], 1
    )
