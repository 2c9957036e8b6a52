"""The poses of one frame in another over time, and where tracking broke."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from statistics import median

from comnsense_ros.device.poses.rigid import Rigid, angle, compose, distance, interpolate, inverse

_MOST_SAMPLES = 100_000
_SAME_TIME = 0.002
_NEAR_IN_TIME = 0.02
_STILL = 0.02
"""Metres and radians."""
_TOP_SPEED = 5.0
_JUMP_DISTANCE, _JUMP_ANGLE = 0.25, 0.2
_SLIGHT = 0.45 * _JUMP_ANGLE
"""A distance between poses as 7-vectors, below which they are no jump apart."""
_LONGEST_REGULAR_STEP = 2.5
_STREAM_PERIOD = 0.55
_CORRECTION_DISTANCE, _CORRECTION_ANGLE = 0.2, 0.05


class PoseHistory:
    def __init__(self, max_gap: float) -> None:
        self.stamps: list[float] = []
        self.poses: list[Rigid] = []
        self.has_moved = False
        self._max_gap = max_gap

    def add(self, stamp: float, pose: Rigid) -> None:
        stamps, poses = self.stamps, self.poses
        if not self.has_moved and poses and pose != poses[0]:
            self.has_moved = True
        if not stamps or stamp > stamps[-1]:
            stamps.append(stamp)
            poses.append(pose)
            if len(stamps) > _MOST_SAMPLES:
                self.forget_before(stamps[_MOST_SAMPLES // 10])
        elif stamps[at := bisect_left(stamps, stamp)] != stamp:
            stamps.insert(at, stamp)
            poses.insert(at, pose)

    def forget_before(self, stamp: float) -> None:
        """Keeps a few older poses, which tell how often they usually come."""
        count = max(bisect_left(self.stamps, stamp) - 10, 0)
        del self.stamps[:count], self.poses[:count]

    def inverted(self) -> PoseHistory:
        history = PoseHistory(self._max_gap)
        for stamp, pose in zip(self.stamps, self.poses, strict=True):
            history.add(stamp, inverse(pose))
        return history

    def inherit(self, earlier: PoseHistory) -> None:
        """Take over the past of a history that this one goes on from without a break."""
        if earlier.stamps[-1] >= self.stamps[0]:
            return
        own = self.stamps, self.poses
        self.stamps, self.poses = earlier.stamps + own[0], earlier.poses + own[1]
        if self._jump(len(earlier.stamps)) or self._gap(len(earlier.stamps)):
            self.stamps, self.poses = own

    def has_passed(self, stamp: float) -> bool:
        """Whether two poses have come since the stamp; one alone may be an outlier."""
        return len(self.stamps) > 1 and self.stamps[-2] >= stamp

    def at(self, stamp: float) -> Rigid | None:
        """The interpolated pose. It is None outside the track, in a gap, and within a jump."""
        stamps, poses = self.stamps, self.poses
        after = bisect_left(stamps, stamp)
        for index in (after, after - 1):
            if 0 <= index < len(stamps) and self._is_stray(index):
                del stamps[index], poses[index]
                return self.at(stamp)
        if 0 < after < len(stamps):
            ahead, behind = stamps[after] - stamp, stamp - stamps[after - 1]
            if min(ahead, behind) > _SAME_TIME and not (self._gap(after) or self._jump(after)):
                return interpolate(poses[after - 1], poses[after], behind / (ahead + behind))
        if after == len(stamps) or (after and stamp - stamps[after - 1] < stamps[after] - stamp):
            after -= 1
        return poses[after] if stamps and abs(stamps[after] - stamp) <= _NEAR_IN_TIME else None

    def breaks_between(self, start: float, end: float) -> bool:
        stamps, poses = self.stamps, self.poses
        index = max(bisect_right(stamps, start + _SAME_TIME), 1)
        while index < len(stamps) and stamps[index - 1] < end - _SAME_TIME:
            if self._jump(index):
                if not self._is_stray(index):
                    return True
                del stamps[index], poses[index]
                continue
            if stamps[index] - stamps[index - 1] > _LONGEST_REGULAR_STEP and self._is_outage(index):
                return True
            index += 1
        return False

    def _is_outage(self, index: int) -> bool:
        """Whether a step is a long silence in a steady stream, and not a thinned log's pause."""
        duration = self.stamps[index] - self.stamps[index - 1]
        if not self._gap(index):
            return False
        return self._usual_period(index) < min(_STREAM_PERIOD, duration / 10)

    def _usual_period(self, index: int) -> float:
        nearby = self.stamps[max(index - 10, 0) : index + 3]
        return median(later - earlier for earlier, later in pairwise(nearby))

    def _gap(self, index: int) -> bool:
        """Whether the step that ends at `index` is too long to interpolate across."""
        duration = self.stamps[index] - self.stamps[index - 1]
        if duration <= self._max_gap:
            return False
        before, after = self.poses[index - 1], self.poses[index]
        if distance(before, after) < _STILL and angle(before, after) < _STILL:
            return False
        return duration > min(2.5 * self._usual_period(index), _LONGEST_REGULAR_STEP)

    def _jump(self, index: int) -> bool:
        """Whether a step is faster than anything indoors, or much longer than its neighbours."""
        stamps, poses = self.stamps, self.poses
        if math.dist(poses[index - 1], poses[index]) < _SLIGHT:
            return False
        moved, turned = (
            distance(poses[index - 1], poses[index]),
            angle(*poses[index - 1 : index + 1]),
        )
        if moved < _JUMP_DISTANCE and turned < _JUMP_ANGLE:
            return False
        if self._too_fast(index - 1, index):
            return True
        duration = stamps[index] - stamps[index - 1]
        sides = [side for side in (index - 1, index + 1) if 0 < side < len(stamps)]
        if duration > _STREAM_PERIOD / 2 or not sides:
            return False
        # Stamps often bunch up, so a neighbour's step is never scaled down.
        steps = [
            (max(duration / (stamps[side] - stamps[side - 1]), 1.0), poses[side - 1], poses[side])
            for side in sides
        ]
        usual_move = max(scale * distance(first, second) for scale, first, second in steps)
        usual_turn = max(scale * angle(first, second) for scale, first, second in steps)
        swung = duration < _STREAM_PERIOD / 4 and turned > usual_turn + _JUMP_ANGLE + duration
        return swung or moved > usual_move + _JUMP_DISTANCE

    def _too_fast(self, first: int, second: int) -> bool:
        if math.dist(self.poses[first], self.poses[second]) < _JUMP_DISTANCE:
            return False
        duration = abs(self.stamps[second] - self.stamps[first])
        reach = 2 * _JUMP_DISTANCE + _TOP_SPEED * duration
        return distance(self.poses[first], self.poses[second]) > reach

    def _is_stray(self, index: int) -> bool:
        """Whether a pose is out of reach of two neighbours that agree with each other."""
        count = len(self.stamps)
        if count < 3:
            return False
        near, far = (1, 2) if index == 0 else (index - 1, index + 1)
        far = index - 2 if far == count else far
        return (
            self._too_fast(index, near)
            and self._too_fast(index, far)
            and not self._too_fast(near, far)
        )

    def correction_at(self, stamp: float, below: Rigid) -> Rigid:
        """For a link such as map to odom, which stays true until the next one comes.

        `below` is the sensor's pose in the link's child.
        """
        after = bisect_right(self.stamps, stamp)
        if after == 0:
            return self.poses[0]
        if after < len(self.stamps):
            start, end = self.stamps[after - 1 : after + 1]
            if end - start <= _LONGEST_REGULAR_STEP and not self._is_leap(after, below):
                share = (stamp - start) / (end - start)
                return interpolate(self.poses[after - 1], self.poses[after], share)
        return self.poses[after - 1]

    def leaps_between(self, start: float, end: float, below: Rigid) -> bool:
        first, last = max(bisect_right(self.stamps, start), 1), bisect_right(self.stamps, end)
        return any(self._is_leap(index, below) for index in range(first, last))

    def _is_leap(self, index: int, below: Rigid) -> bool:
        before, after = self.poses[index - 1], self.poses[index]
        return before != after and (
            angle(before, after) > _CORRECTION_ANGLE
            or distance(compose(before, below), compose(after, below)) > _CORRECTION_DISTANCE
        )
