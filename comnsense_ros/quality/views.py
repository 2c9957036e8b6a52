"""Frames with their places in an input's own coordinates, as `comnsense quality` handles them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.quality.features.descriptors import describe
from comnsense_ros.quality.features.patching import DescribedPatches

LABEL_REACH = 2.0
"""A label may lie this many patch radii from the nearest point."""


@dataclass(frozen=True, eq=False)
class PosedPatches:
    patches: DescribedPatches
    pose: Floats
    """This is the sensor's (4, 4) pose."""

    def placed(self, points: Floats) -> Floats:
        return np.asarray(points @ self.pose[:3, :3].T + self.pose[:3, 3])

    @property
    def hidden_share(self) -> float:
        """This share of the points lies far behind its cell's nearest. A single view has few."""
        image = self.patches.image
        in_front = np.repeat(np.linalg.norm(image.cells, axis=1), np.diff(image.starts))
        return float(np.mean(np.linalg.norm(image.points, axis=1) > 1.25 * in_front))


def describe_places(views: Sequence[PosedPatches], positions: Floats) -> Floats:
    """It describes a patch at each position, from the view that has a point nearest to it."""
    from scipy.spatial import KDTree

    found = [KDTree(view.placed(view.patches.image.points)).query(positions) for view in views]
    features = []
    for index, number in enumerate(np.argmin([distances for distances, _ in found], axis=0)):
        patches, (distances, points) = views[number].patches, found[number]
        if distances[index] > LABEL_REACH * patches.radius:
            place = ", ".join(f"{value:g}" for value in positions[index])
            raise RecordingError(
                f"the label at {place} is {distances[index]:.2f} m from the nearest point; "
                "use the cloud's own coordinates, and label a hole on its rim"
            )
        cell = np.searchsorted(patches.image.starts, points[index : index + 1], side="right") - 1
        features.append(describe(patches.image, cell, patches.radius))
    return np.concatenate(features)
