"""A cloud as small squares of surface, which hide what lies behind them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.surfaces import cell_keys
from comnsense_ros.recordings.clouds.files import open3d

SPACING = 0.05
_NEIGHBOURHOODS = (9, 24)
"""The small one keeps a thin wall's two faces apart; the large one sees through noise."""
_CRISP = 0.03
_WIDEST = 0.35
_LONELY = 0.8
_BATCH = 100_000


def thinned(pieces: Iterable[Floats], spacing: float) -> Floats:
    """The mean of the points in each cube."""
    sums = np.empty((0, 4))
    for piece in pieces:
        rows = np.r_[sums, np.c_[piece, np.ones(len(piece))]]
        keys = cell_keys(rows[:, :3] / rows[:, 3:] + 0.37 * spacing, spacing)
        cell = np.unique(keys, return_inverse=True)[1]
        sums = np.column_stack([np.bincount(cell, column) for column in rows.T])
    return sums[:, :3] / sums[:, 3:]


@dataclass(frozen=True, eq=False)
class Surfels:
    centres: Floats
    axes: Floats
    """(n, 3, 3): the normal and two directions in the surface, as rows."""
    reaches: Floats
    """Half of each square's side."""
    is_flat: Bools

    @classmethod
    def of(cls, points: Floats) -> Surfels:
        """Points with hardly a neighbour are left out."""
        tree, few = KDTree(points), _NEIGHBOURHOODS[0]
        parts = []
        for start in range(0, len(points), _BATCH):
            distances, nearest = tree.query(points[start : start + _BATCH], _NEIGHBOURHOODS[-1])
            kept = distances[:, few - 1] < _LONELY
            distances, nearest = distances[kept], nearest[kept]
            axes, roughness = _fit(points[nearest[:, :few]])
            rough = np.flatnonzero(roughness > _CRISP)
            wide_axes, wide_roughness = _fit(points[nearest[rough]])
            better = wide_roughness < 2 * roughness[rough]
            axes[rough[better]], roughness[rough[better]] = (
                wide_axes[better],
                wide_roughness[better],
            )
            reaches = np.minimum(0.6 * distances[:, few - 1], _WIDEST)
            parts.append((points[nearest[:, 0]], axes, reaches, roughness < 0.15))
        centres, axes, reaches, is_flat = map(np.concatenate, zip(*parts, strict=True))
        return cls(centres, axes, reaches, is_flat)

    @property
    def normals(self) -> Floats:
        return self.axes[:, 0]

    def moved(self, turn: Floats) -> Surfels:
        turn = turn.astype(np.float32)
        return Surfels(self.centres @ turn.T, self.axes @ turn.T, self.reaches, self.is_flat)


def _fit(groups: Floats) -> tuple[Floats, Floats]:
    """Each group's principal axes, and its variance off the plane over its lesser one in it."""
    offsets = groups - groups.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)
    roughness = (variances[:, 0] + 1e-5) / (variances[:, 1] + 1e-5)
    return axes.transpose(0, 2, 1).astype(np.float32), roughness


class Sight:
    """Ray casting against some of the surfels."""

    def __init__(self, surfels: Surfels, wanted: Bools) -> None:
        self._o3d = open3d()
        self._scene = self._o3d.t.geometry.RaycastingScene()
        sides = surfels.axes[wanted, 1:] * surfels.reaches[wanted, None, None]
        corners = (
            surfels.centres[wanted, None] + np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ sides
        )
        triangles = 4 * np.arange(len(sides))[:, None] + np.array([0, 1, 2, 0, 2, 3])
        if len(sides):
            self._scene.add_triangles(
                self._o3d.core.Tensor(corners.reshape(-1, 3).astype(np.float32)),
                self._o3d.core.Tensor(triangles.reshape(-1, 3).astype(np.uint32)),
            )

    def ranges(self, eyes: Floats, directions: Floats) -> Floats:
        """How far each ray runs; infinity if it meets nothing. The arguments broadcast."""
        rays = np.concatenate(np.broadcast_arrays(eyes, directions), axis=-1).astype(np.float32)
        ranges: Floats = self._scene.cast_rays(self._o3d.core.Tensor(rays), 1)["t_hit"].numpy()
        return ranges
