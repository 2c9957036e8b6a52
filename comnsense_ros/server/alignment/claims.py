"""The priors of a track's place: a start pose, a jump in tracking, or a frame that others use."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, Pose2
from comnsense_ros.core.settings.alignment import StartPose
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.plane import Points, Poses, cross, dot
from comnsense_ros.server.alignment.priors import PosePrior
from comnsense_ros.server.alignment.submap import SAME_STOREY, Neighbourhood
from comnsense_ros.server.alignment.tracks import leads
from comnsense_ros.server.store.anchor import Origin

ROUGH = (1.0, 0.15)  # m and rad, of a start pose or a frame that is off
ONWARD = (0.5, 2.0)  # of where a walk goes on after a jump
MAX_FRAMES = 4  # maps that devices may be localised in; the search finds any more
FARTHEST = 30.0  # m along which a wall is followed
# These are the log odds that a device uses another's frame. One that began at its own origin
# does so only if it made the other's map, or if both began at one spot.
LOCALISED, MAPPER, SAME_START = 0.0, -2.0, -11.0
OFF = -3.0  # more, that the frame is off by about a metre
_PAUSE = 10.0  # m that a device may well be carried while it does not track
_NEXT_STOREY = 6.0  # m at most
_LEAST_IN_LINE = 8.0  # m
_PARALLEL = 0.012  # rad
_IN_LINE, _IN_LINE_A_METRE = 0.06, 0.003


class Claims:
    def __init__(self, atlas: Atlas, starts: Mapping[str, StartPose]) -> None:
        self._atlas, self._tracks = atlas, atlas.tracks
        self._leads = leads(self._tracks)
        self.starts = {
            number: start
            for recording, number in self._leads.items()
            if (start := starts.get(recording) or starts.get(self._tracks[number].device))
        }
        self._frames: dict[int, bool] = {}
        """For each known frame, by its first track: whether a device was localised in it."""
        self._placed: dict[str, list[int]] = defaultdict(list)
        scans = np.arange(len(atlas.submaps))
        self._heights = atlas.poses.heights[scans]
        self._reported = None
        if len(self._tracks) > 1:  # a lone track has no neighbours, and need not load SciPy
            from scipy.spatial import cKDTree

            self._reported = cKDTree(_places(atlas.centres(scans), self._heights))

    def note(self, number: int, keys: Ints) -> tuple[list[int], list[int]]:
        """Record a placed track and its new `keys`, and give the tracks that a frame puts near.

        First come those on their storey, and then those on it or on the next.
        """
        track, atlas = self._tracks[number], self._atlas
        bisect.insort(self._placed[track.recording], number)
        origin = atlas.origin(number)
        known = [
            frame for frame in self._frames if _is_same(atlas.origin(frame), origin, track.ends[0])
        ]
        frame, localised = known[0] if known else number, not track.began_at_origin
        is_news = localised > self._frames[frame] if known else localised or atlas.held[number]
        if (
            is_news
            and self._leads[track.recording] == number
            and (known or len(self._frames) < MAX_FRAMES)
        ):
            self._frames[frame], keys = localised, atlas.keys
        if self._reported is None or not len(keys):
            return [], []
        from scipy.spatial import cKDTree

        centres, beside, near = atlas.centres(keys), set(), set()
        for origin in map(atlas.origin, self._frames):
            heights = atlas.poses.heights[keys] - origin.heights
            new = cKDTree(_places(origin.undo(centres), heights))
            pairs = new.sparse_distance_matrix(self._reported, FARTHEST, output_type="ndarray")
            owners, rises = (
                atlas.owners[pairs["j"]],
                self._heights[pairs["j"]] - heights[pairs["i"]],
            )
            beside.update(np.flatnonzero(np.bincount(owners[np.abs(rises) < SAME_STOREY])).tolist())
            near.update(np.flatnonzero(np.bincount(owners)).tolist())
        return sorted(beside), sorted(near)

    def firm(self, number: int) -> list[PosePrior]:
        """The priors from a user's start pose, or from the device's own tracking."""
        track = self._tracks[number]
        if placed := self._placed[track.recording]:
            at = bisect.bisect(placed, number)
            return self._after_jump(
                number, min(placed[max(at - 1, 0) : at + 1], key=lambda other: abs(other - number))
            )
        if not (start := self.starts.get(number)):
            return []
        anchor = self._atlas.starts[next(iter(self._atlas.held))]
        z = (
            self._atlas.poses.heights[anchor] - track.poses.heights[0]
            if start.z is None
            else start.z
        )
        motion = Poses.of([Origin(Pose2(start.x, start.y, start.yaw), z)])
        hinge = None if track.is_map else complex(track.ends[0])
        return [PosePrior(motion, 0.0, ROUGH, hinge)]

    def _after_jump(self, number: int, other: int) -> list[PosePrior]:
        """The priors after a jump: the same frame, one a little off, or a walk that goes on."""
        track, neighbour, atlas = self._tracks[number], self._tracks[other], self._atlas
        end = 0 if other < number else -1
        last = atlas.poses[int(atlas.nodes(other)[-1 - end])]
        frame = (
            last @ neighbour.reported[-1 - end].inverse()
            if neighbour.drifts
            else atlas.origin(other)
        )
        hinge = (track.poses[end] @ track.reported[end].inverse()).apply(track.ends[end])
        joint = frame.apply(neighbour.ends[-1 - end])
        rise = last.heights - track.poses.heights[end]
        onward = Poses(joint - frame.headings * hinge, frame.headings, rise)
        odds = -math.log1p(abs(frame.apply(hinge) - joint)[0] / _PAUSE)
        return [
            PosePrior(frame, odds, held=atlas.held[other] and not neighbour.drifts),
            PosePrior(frame, odds + OFF, ROUGH, complex(hinge[0])),
            PosePrior(onward, OFF, ONWARD, complex(hinge[0])),
        ]

    def shared(self, number: int) -> list[PosePrior]:
        track, priors = self._tracks[number], []
        for frame, localised in self._frames.items():
            odds = (MAPPER if localised else SAME_START) if track.began_at_origin else LOCALISED
            origin = self._atlas.origin(frame)
            priors.append(
                PosePrior(origin, odds, held=self._atlas.held[frame], vouched=odds != SAME_START)
            )
            if odds == LOCALISED:
                priors.append(PosePrior(origin, OFF, ROUGH))
        return priors

    def runs_in_line(self, number: int, motion: Poses) -> bool:
        """Whether two facing walls continue the plan's beyond a gap, or stand over a storey's."""
        track, atlas = self._tracks[number], self._atlas
        mine = Neighbourhood(track.submaps, motion @ track.poses)
        rises = np.abs(atlas.poses.heights[atlas.keys] - np.median(mine.poses.heights))
        keys = atlas.keys[(rises < SAME_STOREY / 2) | (rises > 1.5 * SAME_STOREY)]
        apart = np.abs(atlas.centres(keys)[:, None] - mine.poses.positions)
        near = keys[np.argsort(apart.min(axis=1), kind="stable")[:40]]
        if not len(near):
            return False
        theirs = atlas.neighbourhood(near)
        closest = np.argsort(apart.min(axis=0), kind="stable")[:20]
        own = mine.ends[mine.faces.is_long_wall & np.isin(mine.owners, closest)]
        other = theirs.ends[theirs.faces.is_long_wall]
        spans, their_spans = np.diff(own), np.diff(other).T
        gaps = other.mean(axis=1) - own.mean(axis=1)[:, None]
        along = spans + their_spans
        in_line = (
            (np.abs(np.angle(their_spans / spans)) < _PARALLEL)
            & (np.abs(gaps) < FARTHEST)
            & (
                np.abs(cross(along, gaps))
                < np.abs(along) * (_IN_LINE + _IN_LINE_A_METRE * np.abs(gaps))
            )
        )
        found = spans[in_line.any(axis=1), 0]
        lengths = np.abs(found)
        cosines = dot((found / lengths)[:, None], found / lengths)
        facing = np.minimum((cosines > 0.99) @ lengths, (cosines < -0.99) @ lengths)
        return bool(np.any(facing >= _LEAST_IN_LINE))


def _places(points: Points, heights: Floats) -> Floats:
    return np.column_stack([points.real, points.imag, heights * FARTHEST / _NEXT_STOREY])


def _is_same(first: Poses, second: Poses, place: complex) -> bool:
    return bool(
        abs(first.apply(place) - second.apply(place))[0] < 0.1
        and abs(first.headings - second.headings)[0] < 0.01
        and abs(first.heights - second.heights)[0] < 0.1
    )
