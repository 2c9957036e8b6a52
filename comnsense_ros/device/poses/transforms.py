"""The transform buffer, for TF and pose topics alike."""

from __future__ import annotations

import math

from comnsense_ros.core.frame_graph import FrameGraph, Link, Route
from comnsense_ros.core.frame_names import is_world
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.history import Track
from comnsense_ros.device.poses.rigid import IDENTITY, OPTICAL, Rigid, compose, from_euler, inverse

_CORRECTION_PATIENCE = 3.0
_FURTHEST = 1e8


class Chain:
    """One sensor's way to the world."""

    def __init__(self, route: Route, parts: list[tuple[Rigid | Track, bool, str]]) -> None:
        self.route = route
        self._parts = parts
        """A fixed pose or a track; whether it is inverted; 'motion', 'correction' or 'joint'."""
        self._tracks = [(part, role) for part, _, role in parts if isinstance(part, Track)]

    def is_ready(self, stamp: float, now: float) -> bool:
        """Whether later messages are unlikely to change the pose at `stamp`."""
        for track, role in self._tracks:
            if track.has_passed(stamp) or (role == "joint" and not track.has_moved):
                continue
            if role != "correction" or now - stamp < _CORRECTION_PATIENCE:
                return False
        return True

    def pose_at(self, stamp: float) -> Rigid | None:
        return self.follow(stamp, stamp)[0]

    def follow(self, previous: float, stamp: float) -> tuple[Rigid | None, bool]:
        """The pose at `stamp`, and whether tracking broke since `previous`."""
        pose, broke = IDENTITY, False
        for part, inverted, role in self._parts:
            step: Rigid | None
            if not isinstance(part, Track):
                step = part
            elif role == "correction":
                step = part.correction_at(stamp, pose)
                broke = broke or part.leaps_between(previous, stamp, pose)
            elif role == "joint" and not part.has_moved:
                step = part.poses[0]
            else:
                step = part.at(stamp)
                if role == "motion" and previous < stamp:
                    broke = broke or part.breaks_between(previous, stamp)
            if step is None:
                return None, broke
            step = inverse(step) if inverted else step
            pose = step if pose is IDENTITY else compose(step, pose)
        return pose, broke

    def span(self) -> tuple[float, float]:
        """The stamps between which the device's motion is known."""
        tracks = [track for track, role in self._tracks if role == "motion"]
        return (
            max((track.stamps[0] for track in tracks), default=-math.inf),
            min((track.stamps[-1] for track in tracks), default=math.inf),
        )


class TransformBuffer:
    def __init__(self, settings: RecordingSettings) -> None:
        self.graph = FrameGraph(settings)
        self._settings = settings
        self._fixed: dict[Link, Rigid] = {}
        self._tracks: dict[tuple[str, str, bool, bool], Track] = {}
        self._chains: dict[str, Chain | None] = {}

    def add(self, transform: Transform, stamp_shift: float = 0.0) -> None:
        """One that is not finite, or whose quaternion is no rotation, is ignored."""
        (x, y, z), (i, j, k, w) = transform.translation, transform.rotation
        norm = math.hypot(i, j, k, w)
        if not (0.5 < norm < 2 and math.hypot(x, y, z) < _FURTHEST):
            return
        pose = (x, y, z, i / norm, j / norm, k / norm, w / norm)
        key = (transform.parent, transform.child, transform.static, transform.from_topic)
        track = self._tracks.get(key)
        if track is None:
            link = Link(*key)
            if self._fixed.get(link) == pose or not (self.graph.add(link) or link in self._fixed):
                return
            self._chains.clear()
            if link.static:
                self._fixed[link] = pose
                return
            track = self._tracks[link] = Track(link.parent, self._settings.max_pose_gap)
        track.add(transform.stamp + stamp_shift, pose)

    def forget_before(self, stamp: float) -> None:
        for track in self._tracks.values():
            track.forget_before(stamp)

    def chain(self, frame: str, optical: bool = False) -> Chain | None:
        if frame not in self._chains:
            if len(self._chains) > 100:
                self._chains.clear()
            route = self.graph.route(frame)
            self._chains[frame] = (
                Chain(route, self._parts(route, frame, optical)) if route else None
            )
        return self._chains[frame]

    def _parts(
        self, route: Route, frame: str, optical: bool
    ) -> list[tuple[Rigid | Track, bool, str]]:
        moving = [link for link, _ in route.steps if not link.static]
        # The device's own motion is the outermost link that does not join two worlds.
        own = [link for link in moving if not (is_world(link.child) and is_world(link.parent))]
        motion = own[-1] if own else next(iter(moving), None)
        parts: list[tuple[Rigid | Track, bool, str]] = []
        role = "joint"
        for link, inverted in route.steps:
            if link == route.mount:
                mount = from_euler(*self._settings.mount_pose)
                turned = link.child == frame and (optical or "optical" in frame)
                parts.append((compose(mount, OPTICAL) if turned else mount, False, role))
            elif link.static:
                parts.append((self._fixed[link], inverted, role))
            elif link == motion:
                parts.append((self._tracks[link], inverted, "motion"))
                role = "correction"
            else:
                parts.append((self._tracks[link], inverted, role))
        return parts
