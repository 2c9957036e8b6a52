"""The node that judges key frames for the extractor on the same host."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from comnsense_ros import srv
from comnsense_ros.core.compiled import load_extension, modules_with_loops
from comnsense_ros.core.model.patches import Assess
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.interfaces.conversion import sequence
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.runtime.lifetime import Lifetime


class QualityAssessor(StageNode):
    def __init__(self, lifetime: Lifetime) -> None:
        super().__init__("quality_assessor", lifetime, ("quality",))
        self._loaded: Assess | None = None
        if not self.batch:  # a replay can wait, and one from a 2D laser never asks
            self._load()
        self.create_service(srv.AssessQuality, names.ASSESS_QUALITY, self._assess)

    def _load(self) -> Assess:
        if self._loaded is None:
            from comnsense_ros.quality.assessor import Assessor

            for module in modules_with_loops("quality/features"):
                load_extension(module)
            self._loaded = Assessor(self.settings.quality).assess
        return self._loaded

    def _assess(self, request: Any, response: Any) -> Any:
        shape = tuple(request.shape)
        if len(shape) not in (2, 3) or shape[-1] != 3 or np.prod(shape) != len(request.points):
            self.warn(f"a request was ignored: {len(request.points)} values have no shape {shape}")
            return response
        assess = self._load()
        began = time.thread_time()
        patches = assess(np.frombuffer(request.points, np.float32).reshape(shape))
        response.cpu_s = time.thread_time() - began
        response.positions = sequence(patches.positions, np.float32)
        response.verdicts = sequence(patches.verdicts, np.uint8)
        response.radius = float(patches.radius)
        return response
