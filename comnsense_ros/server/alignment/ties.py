"""Links between scans that saw the same wall or the same door."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.server.alignment.plane import cut, dot, oriented
from comnsense_ros.server.alignment.pose_graph import Links, Poses
from comnsense_ros.server.alignment.sheet import SAME_STOREY, Laid

PIECE = 1.5  # m of face that one tie stands for
SHORTEST_FACE = 0.5  # m
WALL_SIGMA = 0.02  # m
_DOOR_WEIGHT = 0.15
_LOW_FACE_WEIGHT = 0.4
_REACH = 1.0  # m between the middles of two pieces
_LEVER = 4.0
_NEIGHBOURS = 6


class Ties:
    """A door is a piece too, whose normal runs along its wall."""

    def __init__(self, scans: Sequence[Laid]) -> None:
        sheets = [scan.sheet for scan in scans]
        faces, doors = (
            np.concatenate([s.faces for s in sheets]),
            np.concatenate([s.doors for s in sheets]),
        )
        numbers = np.arange(len(scans))
        tall = np.concatenate([sheet.solid for sheet in sheets])
        long = np.flatnonzero(np.abs(faces[:, 1] - faces[:, 0]) >= SHORTEST_FACE)
        which, middles, lengths = cut(faces[long, 0], faces[long, 1], PIECE)
        which = long[which]
        spans = np.concatenate([1j * (faces[:, 1] - faces[:, 0])[which], doors[:, 1] - doors[:, 0]])
        self._scans = np.concatenate([
            numbers.repeat([len(sheet.faces) for sheet in sheets])[which],
            numbers.repeat([len(sheet.doors) for sheet in sheets]),
        ])  # fmt: skip
        self._middles = np.concatenate([middles, doors.mean(axis=1)])
        self._normals = spans / np.abs(spans)
        self._lengths = np.concatenate([lengths, np.full(len(doors), PIECE / 2)])
        self._weights = np.concatenate(
            [np.where(tall[which], 1.0, _LOW_FACE_WEIGHT), np.full(len(doors), 2 * _DOOR_WEIGHT)]
        )
        is_door = np.arange(len(spans)) >= len(which)
        heights = np.array([scan.z for scan in scans])[self._scans]
        self._layers = (is_door * 10.0, heights * _REACH / SAME_STOREY / 1.5)

    def within(self, poses: Poses, gate: float) -> Links:
        """Between pieces that lie within `gate` of each other at these poses."""
        middles = poses.outward(self._scans, self._middles)
        normals = self._normals * poses.headings[self._scans]
        rows = oriented(middles, normals, _LEVER, *self._layers)
        distances, near = cKDTree(rows, balanced_tree=False).query(
            rows, _NEIGHBOURS, distance_upper_bound=_REACH
        )
        first, second = np.nonzero(np.isfinite(distances))[0], near[np.isfinite(distances)]
        apart = middles[second] - middles[first]
        shorter = np.minimum(self._lengths[first], self._lengths[second])
        along = np.abs(dot(apart, 1j * normals[first]))
        shared = ((self._lengths[first] + self._lengths[second]) / 2 - along).clip(0, shorter)
        keep = (self._scans[first] != self._scans[second]) & (shared > 0.1)
        keep &= np.abs(dot(apart, normals[first])) < gate
        first, second, shared = first[keep], second[keep], shared[keep]
        # The pieces meet halfway between their middles, each on its own line.
        meeting = (middles[first] + middles[second]) / 2
        points = [
            poses.inward(
                self._scans[end], meeting - normals[end] * dot(meeting - middles[end], normals[end])
            )
            for end in (first, second)
        ]
        # However many scans saw a piece, it knows its own place only so well.
        crowd = np.maximum(np.bincount(first, shared) / PIECE, 1.0)[first]
        weights = np.minimum(self._weights[first], self._weights[second]) * shared / PIECE / crowd
        return Links(
            self._scans[first],
            self._scans[second],
            points[0],
            points[1],
            self._normals[first],
            weights / 2 / WALL_SIGMA**2,
            np.full(len(first), gate / 2),
        )
