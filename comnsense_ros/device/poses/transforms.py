"""The transform buffer, for TF and pose topics alike."""

from __future__ import annotations

import math
from typing import Literal

from comnsense_ros.core.frame_graph import FrameGraph, Link, Route, has_travelled
from comnsense_ros.core.frame_names import is_world
from comnsense_ros.core.model.frames import Reading, Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.history import PoseHistory
from comnsense_ros.device.poses.rigid import IDENTITY, OPTICAL, Rigid, compose, from_euler, inverse

_CORRECTION_PATIENCE = 3.0
_FURTHEST = 1e8

_Part = tuple[Rigid | PoseHistory, Literal["motion", "correction", "joint"]]


class PoseChain:
    """The transforms from one sensor to the world."""

    def __init__(self, route: Route, parts: list[_Part]) -> None:
        self.route = route
        self._parts = parts
        self._tracks = [(part, role) for part, role in parts if isinstance(part, PoseHistory)]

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
        for part, role in self._parts:
            step: Rigid | None
            if not isinstance(part, PoseHistory):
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
            pose = step if pose is IDENTITY else compose(step, pose)
        return pose, broke

    def stamps(self) -> list[float]:
        """The stamps of the device's own motion."""
        return [stamp for track, role in self._tracks if role == "motion" for stamp in track.stamps]

    def span(self) -> tuple[float, float]:
        """The stamps between which the device's motion is known."""
        tracks = [track for track, role in self._tracks if role == "motion"]
        return (
            max((track.stamps[0] for track in tracks), default=-math.inf),
            min((track.stamps[-1] for track in tracks), default=math.inf),
        )


def _is_joint(transform: Transform) -> bool:
    return not (transform.from_topic or is_world(transform.parent) or is_world(transform.child))


class TransformBuffer:
    def __init__(self, settings: RecordingSettings) -> None:
        self.graph = FrameGraph(settings)
        self._settings = settings
        self._fixed: dict[Link, Rigid] = {}
        self._tracks: dict[tuple[str, str, bool, bool], PoseHistory] = {}
        self._inverses: dict[tuple[str, str, bool, bool], PoseHistory] = {}
        """Links walked downwards are kept inverted, as only a device's own pose moves smoothly."""
        self._chains: dict[tuple[str, bool], PoseChain | None] = {}
        self._starts: dict[tuple[str, str, bool, bool], Transform] = {}
        """The first transform of each link that may be a joint."""

    def meet(self, reading: Reading) -> None:
        self.graph.meet(reading)
        self._chains.clear()

    def add(self, transform: Transform, stamp_shift: float = 0.0) -> None:
        """Store a transform, unless it is not finite or its quaternion is no rotation."""
        (x, y, z), (i, j, k, w) = transform.translation, transform.rotation
        norm = math.hypot(i, j, k, w)
        if not (0.5 < norm < 2 and math.hypot(x, y, z) < _FURTHEST):
            return
        scale = self._settings.pose_scale
        if scale and not (transform.static or _is_joint(transform)):
            x, y, z = x * scale, y * scale, z * scale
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
            track = self._tracks[link] = PoseHistory(self._settings.max_pose_gap)
            if _is_joint(transform):
                self._starts[link] = transform
        if key in self._starts and has_travelled(self._starts[key], transform):
            del self._starts[key]
            self.graph.travelling.add(Link(*key))
            self._chains.clear()
        track.add(transform.stamp + stamp_shift, pose)
        if key in self._inverses:
            self._inverses[key].add(transform.stamp + stamp_shift, inverse(pose))

    def forget_before(self, stamp: float) -> None:
        for track in (*self._tracks.values(), *self._inverses.values()):
            track.forget_before(stamp)

    def choose_parents(self, stamp: float) -> None:
        """A frame with several parents takes the one that is published at that time."""
        for child, rivals in self.graph.rivals.items():
            own = self._tracks.get(self.graph.tf[child])
            if own is None or own.stamps[0] <= stamp <= own.stamps[-1]:
                continue
            for rival in rivals:
                other = self._tracks[rival]
                has_begun = other.stamps[0] <= stamp or own.stamps[-1] < stamp
                if has_begun and other.has_passed(stamp) and self.graph.adopt(rival):
                    other.inherit(own)
                    self._inverses.pop(rival, None)
                    self._chains.clear()
                    break

    def chain(self, frame: str, optical: bool = False, unposed: bool = False) -> PoseChain | None:
        if (frame, unposed) not in self._chains:
            if len(self._chains) > 100:
                self._chains.clear()
            route = self.graph.unposed_route(frame) if unposed else self.graph.route(frame)
            self._chains[frame, unposed] = (
                PoseChain(route, self._parts(route, frame, optical)) if route else None
            )
        return self._chains[frame, unposed]

    def _parts(self, route: Route, frame: str, optical: bool) -> list[_Part]:
        moving = [link for link, _ in route.steps if not link.static]
        # The device's own motion is the outermost link that does not join two worlds.
        own = [link for link in moving if not (is_world(link.child) and is_world(link.parent))]
        motion = own[-1] if own else next(iter(moving), None)
        parts: list[_Part] = []
        role: Literal["correction", "joint"] = "joint"
        for link, inverted in route.steps:
            if link == route.mount:
                mount = from_euler(*self._settings.mount_pose)
                turned = link.child == frame and (optical or "optical" in frame)
                parts.append((compose(mount, OPTICAL) if turned else mount, role))
            elif link.static:
                parts.append((inverse(self._fixed[link]) if inverted else self._fixed[link], role))
            elif link == motion:
                parts.append((self._history(link, inverted), "motion"))
                role = "correction"
            else:
                parts.append((self._history(link, inverted), role))
        return parts

    def _history(self, link: Link, inverted: bool) -> PoseHistory:
        if inverted and link not in self._inverses:
            self._inverses[link] = self._tracks[link].inverted()
        return (self._inverses if inverted else self._tracks)[link]
