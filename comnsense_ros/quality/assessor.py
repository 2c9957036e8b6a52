"""Says where a frame is good, has holes, or is too thin."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.cpu_time import starting_up
from comnsense_ros.core.model.patches import Patches
from comnsense_ros.core.settings.quality import QualitySettings
from comnsense_ros.quality.model import BUILT_IN, Model, load_model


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
        """Points are (n, 3) or (height, width, 3) in the sensor's frame, NaN for no return."""
        with starting_up():
            from comnsense_ros.quality.features.patching import describe_cloud

            model = self.model
        patches = describe_cloud(points, self._radius)
        if patches is None:
            return Patches(np.zeros((0, 3), np.float32), np.zeros(0, np.uint8))
        verdicts = model.classify(patches.features).astype(np.uint8)
        return Patches(patches.positions.astype(np.float32), verdicts, patches.radius)
