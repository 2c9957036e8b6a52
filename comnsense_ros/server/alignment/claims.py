"""Where a track is said to lie, before any search."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment.atlas import Atlas, Placed
from comnsense_ros.server.alignment.plane import move, pose_taking
from comnsense_ros.server.alignment.search import Window
from comnsense_ros.server.alignment.tracks import Track, leads
from comnsense_ros.server.anchor import Origin

REACH = 2.0  # m by which a claim may be off
TURN = 0.25  # rad


class Ground(Enum):
    USER = auto()
    """A start pose."""
    SAME_DEVICE = auto()
    """The frame of the recording's track before or after a jump."""
    SHARED = auto()
    """Another recording's frame, for a device that was localised in some map."""
    MAPPER = auto()
    """The same, for a device that began at its origin: it may have made that map."""
    SAME_START = auto()
    """Both began at their origins, which are one only if they began at the same spot."""

    @property
    def is_weak(self) -> bool:
        return self in (Ground.MAPPER, Ground.SAME_START)


class Claim(NamedTuple):
    ground: Ground
    origin: Origin
    held: bool
    windows: tuple[Window, ...]


class Claims:
    def __init__(
        self, tracks: Sequence[Track], atlas: Atlas, starts: Mapping[str, StartPose]
    ) -> None:
        self._tracks, self._atlas, self._starts = tracks, atlas, starts
        self._leads = leads(tracks)
        self._frames: dict[Origin, tuple[bool, bool]] = {}
        self._listed = 0

    def of(self, number: int) -> list[Claim]:
        track = self._tracks[number]
        if after_jump := self._from_neighbour(number):
            return [after_jump]
        start = self._starts.get(track.recording) or self._starts.get(track.device)
        if start and self._leads[track.recording] == number:
            return [self._from_user(track, start)]
        claims = []
        for origin, (held, localised) in self._known_frames().items():
            ground = Ground.SHARED
            if track.began_at_origin:
                ground = Ground.MAPPER if localised else Ground.SAME_START
            if held or ground != Ground.SAME_START:
                window = Window(origin, complex(track.path[0]), REACH, TURN)
                claims.append(Claim(ground, origin, held, (window,)))
        return claims

    def _known_frames(self) -> dict[Origin, tuple[bool, bool]]:
        """Whether each is the anchor's, and whether some device in it began elsewhere."""
        for placed in list(self._atlas.placed.values())[self._listed :]:
            held, localised = self._frames.get(placed.origin, (False, False))
            self._frames[placed.origin] = (
                held or placed.held,
                localised or not placed.track.began_at_origin,
            )
        self._listed = len(self._atlas.placed)
        return self._frames

    def _from_user(self, track: Track, start: StartPose) -> Claim:
        first: Placed = next(iter(self._atlas.placed.values()))
        z = first.scans[0].z - track.scans[0].z if start.z is None else start.z
        origin = Origin(Pose2(start.x, start.y, start.yaw), z)
        return Claim(
            Ground.USER, origin, False, (Window(origin, complex(track.path[0]), REACH, TURN),)
        )

    def _from_neighbour(self, number: int) -> Claim | None:
        """After a jump the frame may be the same, or else the walk goes on where it was."""
        track = self._tracks[number]
        for other, end in ((number - 1, 0), (number + 1, -1)):
            placed = self._atlas.placed.get(other)
            if placed and placed.track.recording == track.recording:
                hinge = complex(track.path[end])
                joint = move(placed.origin.pose, complex(placed.track.path[-1 - end]))
                onward = Origin(
                    pose_taking(hinge, joint, placed.origin.pose.yaw),
                    placed.scans[-1 - end].z - track.scans[end].z,
                )
                windows = (
                    Window(placed.origin, hinge, REACH, TURN),
                    Window(onward, hinge, REACH, math.tau),
                )
                return Claim(Ground.SAME_DEVICE, placed.origin, False, windows)
        return None
