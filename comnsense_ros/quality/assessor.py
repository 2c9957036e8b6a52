"""Says where a frame is good, has holes, or is too thin."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.patches import Patches
from comnsense_ros.core.settings.quality import QualitySettings
from comnsense_ros.quality.model import BUILT_IN, Model, load_model

if TYPE_CHECKING:
    from comnsense_ros.quality.patching import DescribedPatches


class Assessor:
    """The built-in model and the compiled loops load at the first check, which may never come."""

    def __init__(self, settings: QualitySettings) -> None:
        self._radius = settings.radius
        # A wrong path should stop a run at its start.
        self._own_model = load_model(Path(settings.model).expanduser()) if settings.model else None

    @cached_property
    def model(self) -> Model:
        return self._own_model or load_model(BUILT_IN)

    def assess(self, points: NDArray[np.float32]) -> Patches:
        """Takes (n, 3) or (height, width, 3) points in the sensor's frame, NaN for no return."""
        return self.judge(self.describe(points))

    def describe(self, points: NDArray[np.float32]) -> DescribedPatches:
        from comnsense_ros.quality.patching import describe_cloud

        return describe_cloud(points, self._radius)

    def judge(self, patches: DescribedPatches) -> Patches:
        verdicts = self.model.classify(patches.features).astype(np.uint8)
        return Patches(patches.positions.astype(np.float32), verdicts, patches.radius)
