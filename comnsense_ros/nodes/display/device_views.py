"""A device's position, scan, search boxes and quality patches, drawn while someone looks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from visualization_msgs.msg import MarkerArray

from comnsense_ros import msg
from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.segments import ring_edges
from comnsense_ros.core.model.frames import Event, Frame
from comnsense_ros.core.model.patches import Patches
from comnsense_ros.core.model.report import Report, Verdict
from comnsense_ros.nodes.display import markers
from comnsense_ros.nodes.display.scan_preview import ScanPreview
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.base import StageNode
from comnsense_ros.nodes.server.survey_view import SurveyView

_REDRAW_PERIOD = 0.5
_PATCH_COLOURS = {
    Verdict.GOOD: (0.0, 0.62, 0.45, 1.0),
    Verdict.MISSING: (0.84, 0.15, 0.16, 1.0),
    Verdict.SPARSE: (0.95, 0.75, 0.1, 1.0),
}
_BOX_KINDS = {
    "boxes with a wall": (True, (0.0, 0.62, 0.45, 1.0)),
    "empty boxes": (False, (0.6, 0.6, 0.6, 0.6)),
}
_BOX_HEIGHT = 0.25
_SMALLEST_BALL = 0.15
_DEVICE_COLOUR = (0.8, 0.1, 0.55, 1.0)
_SCAN_COLOUR = (0.35, 0.35, 0.4, 1.0)
_DEVICE_HEIGHT = 0.4

Boxes = tuple[Floats, Bools]


def progress_markers(
    device: str, preview: ScanPreview, place: Callable[[Floats], Floats], with_points: bool
) -> list[Any]:
    assert preview.newest
    shown, here = preview.shown, preview.newest.pose[None, :2, 3]
    path = np.concatenate([*(pose[None, :2, 3] for pose, _ in shown), here])
    seen = (place(points) for _, points in shown if with_points)
    steps = place(path.repeat(2, axis=0)[1:-1])
    return [
        markers.balls(f"{device} position", [place(here)], _DEVICE_COLOUR, 0.4),
        markers.label(f"{device} name", 0, device, place(here + 0.4), _DEVICE_COLOUR, 0.4),
        markers.lines(f"{device} path", [steps], _DEVICE_COLOUR, 0.05),
        markers.dots(f"{device} scan", seen, _SCAN_COLOUR, 0.06),
    ]


class DeviceViews:
    """All devices share the topics, and draw in the plan's frame, so RViz needs no TF."""

    def __init__(self, node: StageNode, server: str, device: str) -> None:
        self._node, self._server, self._device = node, server, names.token(device)
        self.recording = ""
        self._preview = ScanPreview(node.settings.recording)
        self._is_followed = False
        self._drawn_frame: Frame | None = None
        self._patches, self._boxes, self._progress = (
            node.publisher(MarkerArray, names.join(server, topic), qos.VIEW)
            for topic in (names.PATCH_MARKERS, names.BOX_MARKERS, names.DEVICE_MARKERS)
        )
        self._guidance: Any = None
        self._view: SurveyView | None = None
        self._newest: tuple[Report, Patches | None, Boxes | None] | None = None
        self._drawn_for = 0
        node.every(_REDRAW_PERIOD, self._redraw)

    def show(self, report: Report, patches: Patches | None, boxes: Boxes | None) -> None:
        self._preview.end_scan()
        self._newest, self._drawn_for = (report, patches, boxes), 0

    def follow(self, event: Event, located: Frame | None) -> None:
        self._preview.follow(event, located, self._is_followed)

    def _on_guidance(self, message: Any) -> None:
        self._view, self._drawn_for = SurveyView.of(message), 0

    def _redraw(self) -> None:
        followers = self._progress.get_subscription_count()
        watchers = followers + sum(
            one.get_subscription_count() for one in (self._patches, self._boxes)
        )
        self._is_followed = bool(followers)
        if watchers and not self._guidance:
            topic = names.join(self._server, names.GUIDANCE)
            self._guidance = self._node.create_subscription(
                msg.Guidance, topic, self._on_guidance, qos.LATCHED
            )
        elif self._guidance and not watchers:
            self._node.destroy_subscription(self._guidance)
            self._guidance = None
        is_stale, self._drawn_for = watchers > self._drawn_for, watchers
        if is_stale and self._view and self._newest:
            self._draw(self._view, *self._newest)
        frame = self._preview.newest
        if followers and frame and (is_stale or frame is not self._drawn_frame):
            self._drawn_frame = frame
            self._draw_progress(frame.world)

    def _draw_progress(self, world: str) -> None:
        """Until the server has placed the device, it is drawn in its own frame."""
        view = self._view
        if view and self.recording not in view.placements:
            view = None

        def place(points: Floats) -> Floats:
            if view:
                return view.place(self.recording, points, _DEVICE_HEIGHT)
            return markers.lift(points, _DEVICE_HEIGHT)

        with_points = not self._node.lifetime.on_network  # points never leave their host
        drawn = progress_markers(self._device, self._preview, place, with_points)
        self._progress.publish(markers.update(view.frame_id if view else world, drawn))

    def _draw(
        self, view: SurveyView, report: Report, found: Patches | None, boxes: Boxes | None
    ) -> None:
        recording, device = report.key.recording, self._device
        found = found or Patches(np.empty((0, 3), np.float32), np.empty(0, np.uint8))
        balls = []
        for verdict, colour in _PATCH_COLOURS.items():
            positions = found.positions[found.verdicts == verdict]
            centres = view.place(recording, positions[:, :2], -report.floor_z)
            centres[:, 2] += positions[: len(centres), 2]
            name, size = f"{device} {verdict.name.lower()}", max(2 * found.radius, _SMALLEST_BALL)
            balls.append(markers.balls(name, [centres], colour, size))
        self._patches.publish(markers.update(view.frame_id, balls))
        corners, held = boxes or (np.empty((0, 4, 2)), np.empty(0, bool))
        outlines = []
        for name, (wanted, colour) in _BOX_KINDS.items():
            edges = view.place(recording, ring_edges(corners[held == wanted]), _BOX_HEIGHT)
            outlines.append(markers.lines(f"{device} {name}", [edges], colour, 0.04))
        self._boxes.publish(markers.update(view.frame_id, outlines))
