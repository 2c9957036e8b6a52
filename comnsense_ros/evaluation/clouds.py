"""A registered cloud of a scene, as a tripod scanner would leave it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.evaluation.scene import Scene

STATION_SPACING = 2.5
STATION_HEIGHT = 1.5
REACH = 8.0
DENSE_WITHIN = 2.0


def registered_cloud(
    scene: Scene,
    spaces: Sequence[str] | None = None,
    spacing: float = 0.04,
    noise: float = 0.005,
    seed: int = 0,
) -> Floats:
    """It scans (n, 3) points about `spacing` apart, from the given spaces or all open ones."""
    rng = np.random.default_rng(seed)
    rays = int(4 * np.pi * (DENSE_WITHIN / spacing) ** 2)
    every = [space.id for level in scene.plan.levels for space in level.spaces]
    parts = [np.empty((0, 3))]
    for name in every if spaces is None else spaces:
        storey = scene.storeys[scene.locate(name)[0]]
        navigator = storey.navigator
        if not len(cells := navigator.cells_in(name)):
            continue
        for cell in navigator.viewpoints(name, STATION_SPACING, navigator.points[cells[0]]):
            pose = np.eye(4)
            pose[:3, 3] = (*navigator.points[cell], storey.level.elevation + STATION_HEIGHT)
            directions = rng.standard_normal((rays, 3), dtype=np.float32)
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            ranges = scene.caster.cast(pose, directions) + rng.normal(0, noise, rays)
            parts.append(pose[:3, 3] + directions[ranges < REACH] * ranges[ranges < REACH, None])
    points = np.concatenate(parts)
    voxels = np.floor(points / spacing).astype(np.int64) @ np.array([2**42, 2**21, 1])
    return points[np.unique(voxels, return_index=True)[1]]
