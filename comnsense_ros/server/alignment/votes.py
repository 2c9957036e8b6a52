"""Where a track might lie: pairs of its landmarks vote for the like pairs of others."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Floats, Ints, Pose2
from comnsense_ros.server.alignment.plane import Points, heading, move, oriented, pose_taking
from comnsense_ros.server.alignment.sheet import SAME_STOREY, Laid
from comnsense_ros.server.store.anchor import Origin

PAIR_SPAN = (0.8, 8.0)  # m
PAIRS_A_LANDMARK = 14
PAIR_TOLERANCE = 0.2  # m
MATCHES_A_PAIR = 16  # which keeps the cost linear where every room looks alike
_LEVER = 1.5  # m
_CELL = 1.0  # m
_TURN_STEP = 0.15  # rad
_SLACK, _SLACK_A_METRE = 0.35, 0.03


class Votes(NamedTuple):
    """Each says that a landmark of one track is a landmark of another."""

    sources: Points
    targets: Points
    turns: Points
    rises: Floats
    weights: Floats


class Ballot:
    """Tracks are numbered, and their sheets lie in their own frames."""

    def __init__(self, tracks: Sequence[Sequence[Laid]]) -> None:
        sheets = [(track, laid) for track, storeys in enumerate(tracks) for laid in storeys]
        pairs = [_pairs(laid) for _, laid in sheets]
        sizes = [len(points) for points, _, _ in pairs]
        self._points, self._directions, self._shapes = map(np.concatenate, zip(*pairs, strict=True))
        self._tracks = np.repeat([track for track, _ in sheets], sizes)
        self._heights = np.repeat([laid.z for _, laid in sheets], sizes)
        self._count = len(tracks)
        self._stand(np.arange(len(self._shapes)))

    def _stand(self, candidates: Ints) -> None:
        self._candidates = candidates
        self._tree = cKDTree(self._shapes[candidates])
        self._matches: dict[int, tuple[Ints, Ints, Floats]] = {}

    def among(self, tracks: Collection[int]) -> Ballot:
        """A ballot in which only these can be voted for."""
        ballot = copy.copy(self)
        ballot._stand(np.flatnonzero(np.isin(self._tracks, list(tracks))))
        return ballot

    def _matches_of(self, track: int) -> tuple[Ints, Ints, Floats]:
        if track not in self._matches:
            own = np.arange(*np.searchsorted(self._tracks, [track, track + 1]))
            distances, near = self._tree.query(
                self._shapes[own], MATCHES_A_PAIR, distance_upper_bound=PAIR_TOLERANCE
            )
            found = np.isfinite(distances)
            rows = np.nonzero(found)[0]
            rarity = 1 / found.sum(axis=1)[rows]
            self._matches[track] = own[rows], self._candidates[near[found]], rarity
        return self._matches[track]

    def backing(self, track: int) -> Floats:
        """The weight of a track's votes for each track."""
        _, targets, weights = self._matches_of(track)
        return np.bincount(self._tracks[targets], weights, self._count).astype(float)

    def votes(self, track: int, origins: Mapping[int, Origin]) -> Votes:
        """A track's votes for the tracks that have an origin, in the survey's frame."""
        sources, targets, weights = self._matches_of(track)
        counted = np.isin(self._tracks[targets], list(origins))
        sources, targets, weights = sources[counted], targets[counted], weights[counted]
        frames = [origins.get(number, Origin()) for number in range(self._count)]
        owners = self._tracks[targets]
        turns = np.array([heading(frame.pose) for frame in frames])[owners]
        shifts = np.array([move(frame.pose, 0j) for frame in frames])[owners]
        rises = np.array([frame.z for frame in frames])[owners]
        return Votes(
            self._points[sources],
            self._points[targets] * turns + shifts,
            self._directions[targets] * turns / self._directions[sources],
            self._heights[targets] + rises - self._heights[sources],
            weights,
        )


def _neighbours(points: Points) -> Ints:
    """(2, n) indices."""
    tree = cKDTree(np.column_stack([points.real, points.imag]))
    spans, near = tree.query(tree.data, PAIRS_A_LANDMARK, distance_upper_bound=PAIR_SPAN[1])
    usable = np.isfinite(spans) & (spans > PAIR_SPAN[0])
    return np.array([np.nonzero(usable)[0], near[usable]])


def _pairs(laid: Laid) -> tuple[Points, Points, Floats]:
    """Each pair's first landmark, and the pair's shape as seen from that."""
    points, directions, is_door = laid.sheet.landmarks
    # Doors also pair among themselves, since a walk past the rooms sees little else.
    doors = np.flatnonzero(is_door)
    first, second = np.unique(
        np.hstack([_neighbours(points), doors[_neighbours(points[doors])]]), axis=1
    )
    shapes = oriented(
        (points[second] - points[first]) / directions[first],
        directions[second] / directions[first],
        _LEVER,
        is_door[first] + 2.0 * is_door[second],
    )
    return move(laid.pose, points[first]), directions[first] * heading(laid.pose), shapes


def winners(votes: Votes) -> Iterator[Origin]:
    """Poses that many votes agree on, the best first."""
    if not len(votes.weights):
        return
    centre = votes.sources.mean()
    lands = votes.targets + (centre - votes.sources) * votes.turns
    rows = oriented(lands / _CELL, votes.turns, 1 / _TURN_STEP, votes.rises / SAME_STOREY)
    keys = np.rint(rows - rows[0]).astype(np.int64) @ (1021 ** np.arange(5, dtype=np.int64))
    _, cells = np.unique(keys, return_inverse=True)
    weights = votes.weights.copy()
    while weights.any():
        voters = (cells == np.bincount(cells, weights).argmax()) & (weights > 0)
        origin = _consensus(votes, voters)
        weights[voters] = 0
        slack = _SLACK + _SLACK_A_METRE * np.abs(votes.sources - votes.sources[voters].mean())
        weights[
            (np.abs(move(origin.pose, votes.sources) - votes.targets) < slack)
            & (np.abs(votes.turns - heading(origin.pose)) < _TURN_STEP)
            & (np.abs(votes.rises - origin.z) < SAME_STOREY)
        ] = 0
        yield origin


def _consensus(votes: Votes, voters: Ints) -> Origin:
    sources, targets = votes.sources[voters], votes.targets[voters]
    yaw = float(np.angle(votes.turns[voters].sum()))
    shifts = targets - move(Pose2(yaw=yaw), sources)
    shift = shifts[np.abs(shifts - shifts.mean()).argmin()]
    return Origin(pose_taking(0j, shift, yaw), float(np.median(votes.rises[voters])))
