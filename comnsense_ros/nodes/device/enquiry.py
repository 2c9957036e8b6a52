"""A scan's wait for its hypothesis."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator

from comnsense_ros.core import wire
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.device.stage import Device, Scan
from comnsense_ros.nodes.device.uplink import Uplink
from comnsense_ros.nodes.runtime.base import StageNode

_BATCH_TIMEOUT = 120.0  # s; a run of bags waits for a busy server, so that it is repeatable

Answered = tuple[Scan, Hypothesis | None]


class Enquiry:
    """Holds at most one scan for its hypothesis, while the device goes on with the next."""

    def __init__(self, node: StageNode, uplink: Uplink, is_live: bool) -> None:
        self._node, self._uplink, self._is_live = node, uplink, is_live
        self._timeout = _BATCH_TIMEOUT if node.batch else node.settings.link.hypothesis_timeout
        self._waiting: Scan | None = None
        self._deadline = 0.0
        self._was_late = False
        """After a late hypothesis, a scan waits only as long as that holds up nothing."""

    def answered(self, device: Device, scans: Iterable[Scan], is_last: bool) -> Iterator[Answered]:
        """Take new scans, and give those whose wait is over, in their order."""
        for scan in scans:
            yield from self._end_wait(must=True)
            if device.wants_hypothesis(scan):
                self._uplink.ask(wire.pack_trace(scan.trace, device.stats.name, self._is_live))
                self._waiting, self._deadline = scan, time.monotonic() + self._timeout
            else:
                yield scan, None
        yield from self._end_wait(must=is_last)

    def _end_wait(self, must: bool) -> Iterator[Answered]:
        if not (scan := self._waiting):
            return
        left = self._deadline - time.monotonic()
        hypothesis = self._uplink.hypothesis(
            scan.trace.key, left if must and not self._was_late else 0
        )
        if hypothesis or must or left <= 0:
            self._waiting, self._was_late = None, hypothesis is None
            if self._was_late and not self._node.lifetime.ended.is_set():
                self._node.warn(
                    "a hypothesis did not come in time, so its scan is searched everywhere"
                )
            yield scan, hypothesis
