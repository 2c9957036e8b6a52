"""Looking for walls where a hypothesis puts them.

A few normals confirm a wall. Samples that lie on it, with all their neighbours, then need no normal
of their own. They still become faces like any others, so a hypothesis changes the work alone.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Bools, Floats, Ints, left_of
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.samples import Samples

PROBES = 4000  # samples of a scan that may be tried
MIN_PROBES = 12  # on a wall
MAX_WALLS = 64
WIDENINGS = (1, 2, 4)
PARALLEL = math.cos(math.radians(20))
ON_WALL = 0.025  # m


def search_boxes(samples: Samples, walls: Floats, settings: DeviceSettings) -> Floats:
    """Explain the samples on confirmed walls. Gives the (n, 4, 2) corners of the boxes searched."""
    lengths = np.linalg.norm(walls[:, 1] - walls[:, 0], axis=1)
    walls, lengths = walls[lengths > 0.5][:MAX_WALLS], lengths[lengths > 0.5][:MAX_WALLS]
    directions = (walls[:, 1] - walls[:, 0]) / lengths[:, None]
    normals = left_of(directions)
    probes = np.flatnonzero(samples.unexplained)
    probes = probes[:: len(probes) // PROBES * 2 + 7]
    points = samples.points[probes, :2].astype(np.float64)
    along = directions @ points.T - np.sum(directions * walls[:, 0], axis=1)[:, None]
    off = normals @ points.T - np.sum(normals * walls[:, 0], axis=1)[:, None]
    abreast = (along > 0) & (along < lengths[:, None])
    half_widths, empty = np.zeros(len(walls)), np.ones(len(walls), bool)
    confirmed = []
    for widening in WIDENINGS:
        half_widths[empty] = widening * settings.box_width / 2
        inside = abreast & (np.abs(off) < half_widths[:, None]) & empty[:, None]
        wanted = np.zeros_like(samples.unexplained)
        wanted[probes[inside.any(axis=0)]] = True
        samples.examine(wanted)
        found = samples.normals[probes]
        upright = found.any(axis=1) & (
            np.abs(found[:, 2]) < math.cos(math.radians(settings.normal_angle))
        )
        for wall in np.flatnonzero(np.count_nonzero(inside & upright, axis=1) >= MIN_PROBES):
            chosen = inside[wall] & upright
            facing = found[chosen, :2] @ normals[wall]
            if np.mean(np.abs(facing) > PARALLEL) < settings.normal_share:
                continue
            for side in (1, -1):
                plane = _fit(points[chosen][side * facing > PARALLEL], side * normals[wall])
                if plane is not None:
                    confirmed.append(plane)
                    empty[wall] = False
    # A laser beam's own normal costs no more than the test that would spare it.
    if confirmed and not samples.planar:
        _explain(
            samples.points, samples.starts, samples.shapes, samples.sensors, np.array(confirmed),
            samples.normals, samples.unexplained,
        )  # fmt: skip
    across = normals * half_widths[:, None]
    return np.stack(
        [walls[:, 0] - across, walls[:, 1] - across, walls[:, 1] + across, walls[:, 0] + across], 1
    )


def _fit(points: Floats, normal: Floats) -> Floats | None:
    """The normal and offset of the plane that most of the points lie on."""
    if len(points) < MIN_PROBES:
        return None
    off = points @ normal
    points = points[np.abs(off - np.median(off)) < 4 * ON_WALL]
    if len(points) < MIN_PROBES:
        return None
    middle = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(points.T))
    if variances[0] > ON_WALL**2 or abs(axes[:, 0] @ normal) < PARALLEL:
        return None
    normal = axes[:, 0] * np.sign(axes[:, 0] @ normal)
    return np.append(normal, normal @ middle)


@compiled
def _explain(
    points: NDArray[np.float32],
    starts: Ints,
    shapes: Ints,
    sensors: NDArray[np.float32],
    planes: Floats,
    normals: NDArray[np.float32],
    unexplained: Bools,
) -> None:
    on_plane = np.empty(len(points), np.bool_)
    for view, sensor in enumerate(sensors):
        first, end, row = starts[view], starts[view + 1], shapes[view, 1]
        for plane in planes:
            u, v, offset = np.float32(plane[0]), np.float32(plane[1]), np.float32(plane[2])
            if sensor[0] * u + sensor[1] * v - offset < 0.3:
                continue
            for i in range(first, end):
                on_plane[i] = abs(points[i, 0] * u + points[i, 1] * v - offset) < ON_WALL
            for i in range(first + row, end - row):
                beside = on_plane[i] and on_plane[i - 1] and on_plane[i + 1]
                if beside and on_plane[i - row] and on_plane[i + row] and unexplained[i]:
                    normals[i, 0], normals[i, 1] = u, v
                    unexplained[i] = False
