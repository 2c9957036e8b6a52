"""Checks that ranges, poses and focal length have one scale, by how well views of a wall agree."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from comnsense_ros.core.errors import UnsoundError
from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import DepthImage, Frame, sees_around
from comnsense_ros.device.poses.rigid import change_between
from comnsense_ros.device.scans.key_frames import KeyFrameKeeper
from comnsense_ros.device.tracking.agreement import SOUND, Agreement, Sightings
from comnsense_ros.device.tracking.outlines import returns_of

_SAMPLE_DISTANCE, _SAMPLE_TURN = 0.3, 0.5
_WINDOW, _JUDGE_EVERY, _MOST_SAMPLES = 40, 20, 160
_POSE_SCALES = np.geomspace(1 / 16, 16, 57)
_FOCAL_SCALES = np.geomspace(0.5, 2, 9)
_HARMLESS = math.log(1.07)
_CLEAR_LEAD = 0.08
_PROBE = 1.2
_WHEEL_ERROR = 1.6
"""A laser measures true lengths, so up to this factor the odometry is taken to be at fault."""
_USUAL_CEILING, _USUAL_DEPTH = 2.8, 2.0


class _Trial(NamedTuple):
    scale: float
    score: float
    is_peak: bool


class ScaleCheck:
    """Tests a sliding window of the first sensor's frames, until one window is decisive."""

    def __init__(self) -> None:
        self.is_over = False
        self.pose_scale = 1.0
        """A laser's poses fit its ranges when they are multiplied by this."""
        self._samples: deque[Frame] = deque(maxlen=_WINDOW)
        self._count = 0
        self._keeper = KeyFrameKeeper()

    def add(self, frame: Frame) -> None:
        """Raise an UnsoundError where nothing tells which of the scales is the true one."""
        if self.is_over:
            return
        if self._samples:
            last = self._samples[-1]
            if frame.reading.frame_id != last.reading.frame_id or _is_near(last, frame):
                return
            if (frame.epoch, frame.world) != (last.epoch, last.world):
                self._samples.clear()
        self._samples.append(self._keeper.keep(frame))
        self._count += 1
        if self._count % _JUDGE_EVERY == 0:
            self.judge()

    def judge(self) -> None:
        if not self.is_over and self._samples:
            self.is_over = self._is_decided(list(self._samples)) or self._count >= _MOST_SAMPLES
            if self.is_over:
                self._samples.clear()

    def _is_decided(self, frames: Sequence[Frame]) -> bool:
        zoom = _zoom(frames)
        sightings = Sightings([_zoomed(frame, zoom) for frame in frames])

        def by_poses(scale: float) -> Agreement:
            return sightings.agreement(scale * zoom)

        given = _score(by_poses(1.0))
        if given > SOUND and _is_peak(by_poses, 1.0, given):
            return True
        if given > 1 - _CLEAR_LEAD:
            return False
        poses = focal = _best(by_poses, _POSE_SCALES)
        if isinstance(frames[0].reading, DepthImage):
            focal = _best(lambda scale: _refocused(frames, scale), _FOCAL_SCALES)
        best = focal if focal.score > poses.score else poses
        is_clear = best.is_peak and best.score >= max(SOUND, given + _CLEAR_LEAD)
        if not is_clear or abs(math.log(best.scale)) < _HARMLESS:
            return False
        sensor = frames[0].reading.frame_id
        if best is not poses:
            raise UnsoundError(
                f"the views of {sensor!r} agree only with a focal length about {best.scale:.2f} "
                "times the stated one; calibrate the camera, or give --intrinsics fx,fy,cx,cy"
            )
        if not sees_around(frames[0].reading) or abs(math.log(best.scale)) > math.log(_WHEEL_ERROR):
            raise UnsoundError(_describe_mismatch(frames, best.scale))
        self.pose_scale = best.scale
        return True


def _is_near(first: Frame, second: Frame) -> bool:
    moved, cos_turn = change_between(first.pose, second.pose)
    # Only travel shows a scale, so turning on the spot must not use up the window.
    return moved < _SAMPLE_DISTANCE / (3 if cos_turn < 1 - _SAMPLE_TURN**2 / 2 else 1)


def _zoom(frames: Sequence[Frame]) -> float:
    """The factor that brings depths in a very wrong unit to the size of a room, or else 1."""
    images = [frame.reading for frame in frames if isinstance(frame.reading, DepthImage)]
    depths = np.concatenate(
        [
            [],
            *(
                image.depth.ravel()[:: image.depth.size // 250 | 1] * image.scale
                for image in images
            ),
        ]
    )
    depths = depths[np.isfinite(depths) & (depths > 0)]
    usual = float(np.median(depths)) if len(depths) else _USUAL_DEPTH
    return 1.0 if 1 / 2.5 < usual / _USUAL_DEPTH < 2.5 else _USUAL_DEPTH / usual


def _zoomed(frame: Frame, zoom: float) -> Frame:
    if zoom == 1 or not isinstance(frame.reading, DepthImage):
        return frame
    return replace(frame, reading=replace(frame.reading, scale=frame.reading.scale * zoom))


def _score(agreement: Agreement) -> float:
    return agreement.share if agreement.is_known else 0.0


def _best(agreement_at: Callable[[float], Agreement], scales: Floats) -> _Trial:
    best = max(map(float, scales), key=lambda scale: _score(agreement_at(scale)))
    finer = best * (scales[1] / scales[0]) ** np.linspace(-0.5, 0.5, 7)
    score, best = max((_score(agreement_at(scale)), scale) for scale in finer.tolist())
    return _Trial(best, score, _is_peak(agreement_at, best, score))


def _is_peak(agreement_at: Callable[[float], Agreement], scale: float, score: float) -> bool:
    """Whether the agreement falls on both sides of a scale. In a bare corridor it does not."""
    beside = (agreement_at(scale * step).share for step in (_PROBE, 1 / _PROBE))
    return all(share < score - _CLEAR_LEAD for share in beside)


def _refocused(frames: Sequence[Frame], scale: float) -> Agreement:
    changed = [
        replace(frame, reading=replace(each, rays=each.rays / np.float32(scale)))
        for frame in frames
        if isinstance(each := frame.reading, DepthImage)
    ]
    return Sightings(changed).agreement()


def _describe_mismatch(frames: Sequence[Frame], factor: float) -> str:
    """The error message. The height of the rooms suggests which of the two scales is wrong."""
    reading = frames[0].reading
    heights = np.concatenate([returns_of(f.reading, 500) @ f.pose[2, :3] for f in frames])
    ceiling = float(np.ptp(np.percentile(heights, [1, 99]))) or _USUAL_CEILING
    by_unit = "publish the ranges in metres"
    if isinstance(reading, DepthImage):
        by_unit = f"give --depth-scale {reading.scale / factor:.2g}"
    causes = [
        f"the depths are {factor:.2f} times their true length ({by_unit})",
        f"the poses are {1 / factor:.2f} times their true size (give --pose-scale {factor:.2f})",
    ]
    if abs(math.log(ceiling / _USUAL_CEILING)) < abs(math.log(ceiling / factor / _USUAL_CEILING)):
        causes.reverse()
    return (
        f"{reading.frame_id!r} and its poses are not to one scale: most likely {causes[0]}, "
        f"or else {causes[1]}"
    )
