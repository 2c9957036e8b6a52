"""Shapes that are tied to the scans near them, and so move as alignment moves those."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.server.store.anchor import Origin

_TIES = 3  # so that one scan that moves by itself is outvoted
_SAME_STOREY = 1.0  # m
STILL = 0.02  # m; what moved less lies where it did
_BATCH = 256  # shapes whose distances to all scans are in memory at once


@dataclass(frozen=True)
class TiedShape:
    shape: BaseGeometry
    elevation: float
    ties: tuple[tuple[ScanKey, Pose2], ...] = ()
    """Each scan with the pose of its device's frame, which outlasts a new cut into scans."""

    @property
    def recordings(self) -> set[str]:
        return {key.recording for key, _ in self.ties}

    def reframed(self, motion: Origin, frames: Mapping[str, Pose2]) -> TiedShape:
        """The same place after the plan's `motion`, and with some recordings' `frames` changed.

        Each of those is the pose of a recording's new frame in its old one.
        """
        ties = tuple(
            (key, motion.pose @ then @ frames.get(key.recording, Pose2()))
            for key, then in self.ties
        )
        shape = shapely.transform(self.shape, motion.pose.apply)
        return TiedShape(shape, self.elevation + motion.z, ties)


class ScanFrames:
    """The poses of one plan's scans, by which shapes are tied and found again."""

    def __init__(self, plan: Plan, scans: Sequence[PlacedScan]) -> None:
        self.elevations = {level.index: level.elevation for level in plan.levels}
        self._levels = {key: level.index for level in plan.levels for key in level.scans}
        self._scans = {s.report.key: s for s in scans if s.report.key in self._levels}
        self._is_still = cache(self._lies_at)

    def _frame(self, key: ScanKey) -> Pose2:
        return self._scans[key].pose @ self._scans[key].report.pose.inverse()

    def tie(self, shape: BaseGeometry, level: int) -> TiedShape:
        return self.tie_all([shape], level)[0]

    def tie_all(self, shapes: Sequence[BaseGeometry], level: int) -> list[TiedShape]:
        keys = sorted(key for key in self._scans if self._levels[key] == level)
        poses = (self._scans[key].pose for key in keys)
        places = np.array([complex(pose.x, pose.y) for pose in poses])
        centres = shapely.get_coordinates(shapely.centroid(np.array(shapes, object))) @ (1, 1j)
        nearest: list[list[int]] = []
        for batch in np.split(centres, range(_BATCH, len(centres), _BATCH)):
            gaps = np.abs(batch[:, None] - places)
            nearest += gaps.argpartition(np.arange(min(_TIES, len(keys))))[:, :_TIES].tolist()
        ties = {k: (keys[k], self._frame(keys[k])) for k in set().union(*nearest)}
        return [
            TiedShape(shape, self.elevations[level], tuple(ties[k] for k in own))
            for shape, own in zip(shapes, nearest, strict=True)
        ]

    def is_still(self, place: TiedShape) -> bool:
        """Whether it has scans, and all of them still lie where they did."""
        return bool(place.ties) and all(map(self._is_still, place.ties))

    def _lies_at(self, tie: tuple[ScanKey, Pose2]) -> bool:
        if not (scan := self._scans.get(tie[0])):
            return False
        then = tie[1] @ scan.report.pose
        return all(
            math.dist(then.place(at), scan.pose.place(at)) < STILL for at in ((0, 0), (5, 0))
        )

    def level_of(self, place: TiedShape) -> int | None:
        for key, _ in place.ties:
            if key in self._levels:
                return self._levels[key]
        gaps = {index: abs(z - place.elevation) for index, z in self.elevations.items()}
        if len(gaps) == 1 and not place.ties:
            return next(iter(gaps))
        return next((index for index, gap in gaps.items() if gap < _SAME_STOREY), None)

    def shape_of(self, place: TiedShape) -> BaseGeometry:
        """The shape where it lies today. With all of its scans gone, it stays where it was."""
        ties = [(self._frame(key), then) for key, then in place.ties if key in self._scans]
        if all(now == then for now, then in ties):
            return place.shape
        motions = [now @ then.inverse() for now, then in ties]
        centres = np.array([motion.apply(place.shape.centroid.coords[0]) for motion in motions])
        spread = np.linalg.norm(centres[:, None] - centres, axis=2).sum(axis=1)
        return shapely.transform(place.shape, motions[int(np.argmin(spread))].apply)
