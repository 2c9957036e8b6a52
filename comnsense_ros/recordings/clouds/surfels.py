"""A cloud as small pieces of surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from comnsense_ros.core.compiled import compiled
from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.geometry.vectors import covariance, eigenvalues, eigenvector, put, row
from comnsense_ros.core.model.surfels import Surfels
from comnsense_ros.recordings.clouds.loading import thinned

COARSE = 0.16  # m between the points that see through thick and noisy surfaces
_FINE_NEIGHBOURS, _COARSE_NEIGHBOURS = 10, 24
_CRISP, _FLAT = 0.03, 0.2  # variance off the plane over the lesser one in it
_WIDEST = 0.35  # m
_LONELY = 0.8  # m
_BATCH = 100_000


def coarse_surfels(points: Floats) -> Surfels:
    """One for every 16 cm, so that near and far surfaces count alike."""
    return _fitted(thinned([points], COARSE)[0], _COARSE_NEIGHBOURS).surfels


def fine_surfels(points: Floats, coarse: Surfels) -> Surfels:
    """A surfel a point, from few neighbours. Where they are noisy, it takes a coarse normal."""
    fit = _fitted(points, _FINE_NEIGHBOURS)
    normals, rough = fit.surfels.normals, np.flatnonzero(fit.roughness > _CRISP)
    if len(coarse):
        nearest = KDTree(coarse.centres).query(fit.surfels.centres[rough])[1]
        wide = coarse.normals[nearest]
        normals[rough] = np.where(wide.any(axis=1, keepdims=True), wide, normals[rough])
    return fit.surfels


@dataclass(frozen=True, eq=False)
class _Fit:
    surfels: Surfels
    roughness: Floats


def _fitted(points: Floats, neighbours: int) -> _Fit:
    """Fit a plane to each point's neighbours. Points with hardly any are left out."""
    tree = KDTree(points, balanced_tree=False)
    normals, roughness = np.zeros(points.shape, np.float32), np.ones(len(points), np.float32)
    reaches, kept = np.zeros(len(points), np.float32), np.zeros(len(points), bool)
    for start in range(0, len(points) if len(points) >= neighbours else 0, _BATCH):
        rows = slice(start, start + _BATCH)
        distances, nearest = tree.query(points[rows], neighbours)
        _fit_planes(points, nearest, normals[rows], roughness[rows])
        reaches[rows] = np.minimum(0.45 * distances[:, 8], _WIDEST)
        kept[rows] = distances[:, 8] < _LONELY
    return _Fit(Surfels(points, normals, reaches)[kept], roughness[kept])


@compiled("f8[:,:] i8[:,:] &f4[:,:] &f4[:]")
def _fit_planes(points: Floats, nearest: Ints, normals: Floats, roughness: Floats) -> None:
    """Principal components of each row of neighbours. Only a flat one gets a normal."""
    count = nearest.shape[1]
    near = np.empty((count, 3))
    for index in range(len(nearest)):
        for k in range(count):
            put(near, k, row(points, nearest[index, k]))
        spread = covariance(near, count)
        _, middle, least = eigenvalues(spread)
        roughness[index] = (count * least + 1e-5) / (count * middle + 1e-5)
        if roughness[index] < _FLAT:
            put(normals, index, eigenvector(spread, least))
