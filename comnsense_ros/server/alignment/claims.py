"""Where a track is said to lie, before any search."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment.atlas import Atlas, Placed
from comnsense_ros.server.alignment.plane import move, pose_taking
from comnsense_ros.server.alignment.sheet import Laid
from comnsense_ros.server.alignment.tracks import Track, leads
from comnsense_ros.server.alignment.trials import Window, laid_at
from comnsense_ros.server.store.anchor import Origin

REACH = 2.0  # m by which a claim may be off
TURN = 0.25  # rad
MAX_FRAMES = 4  # maps that devices may be localised in; the search finds any more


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
        """Whether each is the anchor's, and whether some device in it began elsewhere."""
        self._watched = np.tile([np.inf, np.inf, -np.inf, -np.inf], (len(tracks), 1))
        """A box around where each track's claims put it."""
        self._siblings: dict[str, list[int]] = {}
        for number, track in enumerate(tracks):
            self._siblings.setdefault(track.recording, []).append(number)

    def note(self, number: int) -> bool:
        """Take in a track that was just placed. True if it gives all the others a new claim."""
        placed = self._atlas.placed[number]
        before = self._frames.get(placed.origin)
        held, localised = before or (False, False)
        now = (held or placed.held, localised or not placed.track.began_at_origin)
        is_lead = self._leads[placed.track.recording] == number
        has_room = before is not None or len(self._frames) < MAX_FRAMES
        if is_lead and has_room and any(now) and now != before:
            self._frames[placed.origin] = now
            return True
        return False

    def touched_by(self, number: int, margin: float) -> set[int]:
        """The tracks that have a claim within `margin` of a placed one, or because of it."""
        placed = self._atlas.placed[number]
        box = _box(laid_at(placed.track.storeys, placed.origin))
        near = (self._watched[:, :2] <= box[2:] + margin) & (
            self._watched[:, 2:] >= box[:2] - margin
        )
        return {*np.flatnonzero(near.all(axis=1)).tolist(), *self._siblings[placed.track.recording]}

    def of(self, number: int) -> list[Claim]:
        claims = self._claims(number)
        origins = [window.origin for claim in claims for window in claim.windows]
        if laid := [one for at in origins for one in laid_at(self._tracks[number].storeys, at)]:
            self._watched[number] = _box(laid)
        return claims

    def _claims(self, number: int) -> list[Claim]:
        track = self._tracks[number]
        if after_jump := self._from_neighbour(number):
            return [after_jump]
        start = self._starts.get(track.recording) or self._starts.get(track.device)
        if start and self._leads[track.recording] == number:
            return [self._from_user(track, start)]
        claims = []
        for origin, (held, localised) in self._frames.items():
            ground = Ground.SHARED
            if track.began_at_origin:
                ground = Ground.MAPPER if localised else Ground.SAME_START
            if held or ground != Ground.SAME_START:
                window = Window(origin, complex(track.path[0]), REACH, TURN)
                claims.append(Claim(ground, origin, held, (window,)))
        return claims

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
        siblings = self._siblings[track.recording]
        for other in sorted(siblings, key=lambda sibling: abs(sibling - number)):
            if placed := self._atlas.placed.get(other):
                end = 0 if other < number else -1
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


def _box(sheets: Sequence[Laid]) -> Floats:
    bounds = np.array([sheet.bounds for sheet in sheets])
    return np.concatenate([bounds[:, :2].min(axis=0), bounds[:, 2:4].max(axis=0)])
