"""The extractor's calls to the quality_assessor."""

from __future__ import annotations

import threading
import time

import numpy as np
from numpy.typing import NDArray

from comnsense_ros import srv
from comnsense_ros.core.model.patches import Patches
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.interfaces.conversion import sequence
from comnsense_ros.nodes.runtime.base import POLL, StageNode

_LIVE_TIMEOUT, _REPLAY_TIMEOUT = 2.0, 120.0  # a replay can wait for a first compilation
_UNCHECKED = Patches(np.empty((0, 3), np.float32), np.empty(0, np.uint8))


class QualityClient:
    def __init__(self, node: StageNode, is_live: bool) -> None:
        self.cpu_s = 0.0
        """The CPU seconds that the assessor has spent."""
        self._node = node
        self._timeout = _LIVE_TIMEOUT if is_live else _REPLAY_TIMEOUT
        self._expected = not is_live
        self._client = node.create_client(srv.AssessQuality, names.ASSESS_QUALITY)

    def assess(self, points: NDArray[np.float32]) -> Patches:
        """Call the assessor. With no answer in time, there are no patches."""
        deadline = time.monotonic() + self._timeout
        ended = self._node.lifetime.ended
        while not self._client.service_is_ready():
            if not self._expected or ended.wait(POLL) or time.monotonic() > deadline:
                return self._give_up()
        request = srv.AssessQuality.Request(shape=points.shape, points=sequence(points, np.float32))
        answered = threading.Event()
        call = self._client.call_async(request)
        call.add_done_callback(lambda _: answered.set())
        while not answered.wait(POLL):
            if ended.is_set() or time.monotonic() > deadline:
                self._client.remove_pending_request(call)
                return self._give_up()
        answer = call.result()
        self.cpu_s += answer.cpu_s
        positions = np.asarray(answer.positions, np.float32).reshape(-1, 3)
        return Patches(positions, np.asarray(answer.verdicts, np.uint8), answer.radius)

    def _give_up(self) -> Patches:
        self._expected = False
        if not self._node.lifetime.ended.is_set():
            service = self._node.resolve_service_name(names.ASSESS_QUALITY)
            self._node.warn(f"no answer from {service}, so a weak wall stays unchecked")
        return _UNCHECKED
