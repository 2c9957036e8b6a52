"""One example: what the network is given for a simulated survey, and what it should say."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.geometry.raster import dilated
from comnsense_ros.core.model.evidence import CELL, EvidenceMap
from comnsense_ros.server.layout.prior import Label, features_of
from training.layouts import any_layout
from training.scene import PIXEL, Part, Scene
from training.sensors import SENSORS, Survey

GLIMPSED = 0.2  # of a room's floor; a room with less in sight is left outside
GUESSED = 3.0  # m past the floor that was seen, as far as a space is drawn


def example(seed: int, drawings: Path) -> NDArray[np.uint8] | None:
    """The features in 255ths, with the labels as the last layer."""
    rng = np.random.default_rng(seed)
    if not (areas := any_layout(rng, drawings)):
        return None
    turn = rng.uniform(0, np.pi / 2) if rng.random() < 0.5 else rng.normal(0, 0.01)
    scene = Scene(rng, areas, turn)
    survey = Survey(rng, scene, rng.choice(list(SENSORS), p=list(SENSORS.values())))
    if survey.seen.sum() * PIXEL**2 < 4:
        return None
    skew = rng.uniform(0, np.pi / 2) if rng.random() < 0.05 else rng.normal(0, 0.01)
    evidence = EvidenceMap(survey.scans(), Pose2(*rng.random(2), turn + skew))
    patch = evidence.patch(*evidence.bounds(border=12))
    labels = _labels(scene, survey)
    centres = (
        np.indices(patch.grid.shape)[::-1].transpose(1, 2, 0) + 0.5
    ) * CELL + patch.grid.corner
    corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])[:, None, None] * CELL / 4
    pixels = (evidence.frame.apply(centres + corners) / PIXEL).astype(int).clip(0, len(labels) - 1)
    target = labels[pixels[..., 1], pixels[..., 0]].max(axis=0)  # so that a thin wall is kept
    return np.concatenate([features_of(patch), target[None]]).astype(np.uint8)


def _labels(scene: Scene, survey: Survey) -> NDArray[np.uint8]:
    count = len(scene.areas) + 1
    seen = np.bincount(scene.space[survey.seen], minlength=count)
    whole = np.bincount(scene.space.ravel(), minlength=count)
    is_drawn = (seen > GLIMPSED * whole) | (np.r_[False, survey.entered] & (seen > 0))
    is_drawn &= (seen * PIXEL**2 > 0.7) & (np.arange(count) > 0)
    kinds = [Label.HALLWAY if one.use == "hallway" else Label.ROOM for one in scene.areas]
    labels = (np.array([Label.OUTSIDE, *kinds]) * is_drawn).astype(np.uint8)[scene.space]

    def within(mask: NDArray[np.bool_], metres: float) -> NDArray[np.bool_]:
        return ndimage.maximum_filter(mask, 2 * round(metres / PIXEL) + 1)

    labels *= within(survey.seen & (labels > 0), GUESSED)
    near = within(labels > 0, 0.2)
    between = ndimage.minimum_filter(within(labels > 0, 0.45), 19)
    built = (scene.part > 0) & (near | dilated(between))
    labels[built] = np.where(scene.part[built] == Part.DOORWAY, Label.DOORWAY, Label.WALL)
    return labels
