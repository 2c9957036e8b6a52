"""Holds a recording's first frames until they are enough to calibrate all of its frames."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.frames import DepthImage, Frame, Reading
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.calibration.handedness import hangs_upside_down
from comnsense_ros.device.calibration.labels import FAULTS, TURNS, diagnose, turned
from comnsense_ros.device.calibration.own_body import OwnBody
from comnsense_ros.device.calibration.record import Calibration
from comnsense_ros.device.calibration.samples import CalibrationSample, widest_turn
from comnsense_ros.device.calibration.uprighting import up_axis, world_turn
from comnsense_ros.device.poses.rigid import change_between
from comnsense_ros.device.scans.key_frames import KeyFrameKeeper

_SAMPLE_DISTANCE, _SAMPLE_TURN = 0.25, 0.25
_CHECKPOINTS = (24, 48, 96)
"""Numbers of samples at which to judge. The last judgement stands, sure or not."""
_LEAST_TURN = 1.0
_MOST_HELD_BYTES = 96 * 2**20


def size_of(reading: Reading) -> int:
    if isinstance(reading, DepthImage):
        return 1000 + reading.depth.nbytes
    return 1000 + len(reading.points) * max(reading.points.strides[0], 12)


class FirstFrames:
    def __init__(
        self, settings: RecordingSettings, calibration: Calibration, note: Callable[[str], None]
    ) -> None:
        self._settings, self._calibration = settings, calibration
        self._note = note
        self.is_over = False
        self._held: list[Frame] = []
        self._sizes: list[int] = []
        """The original size of each held frame, in bytes."""
        self._held_bytes = 0
        self._keeper = KeyFrameKeeper()
        self._samples: dict[str, list[CalibrationSample]] = {}
        self._world_turn: Floats | None = None
        self._bodies: dict[str, OwnBody] = {}

    @property
    def held_since(self) -> float:
        return self._held[0].reading.stamp if self._held else math.inf

    def push(self, frame: Frame) -> list[Frame]:
        if self.is_over:
            return [self._mend(frame)]
        self._hold(frame)
        samples = self._samples.setdefault(frame.reading.frame_id, [])
        if samples and _is_near(samples[-1].pose, frame.pose):
            return []
        sample = CalibrationSample.of(frame)
        if not len(sample.points):
            return []
        samples.append(sample)
        if len(samples) == _CHECKPOINTS[-1]:
            return self.finish()
        if len(samples) in _CHECKPOINTS and widest_turn(samples) > _LEAST_TURN:
            return self._judge(is_last_chance=False)
        return []

    def finish(self) -> list[Frame]:
        """A device that has hardly moved is judged again if its frames resume."""
        if not self._held:
            return []
        has_moved = max(map(len, self._samples.values())) >= _CHECKPOINTS[0] // 3
        frames = self._judge(is_last_chance=True)
        self.is_over = has_moved
        return frames

    def take_back(self) -> list[Frame]:
        """Remove and return the frames held so far."""
        held, self._held, self._held_bytes, self._samples = self._held, [], 0, {}
        self._sizes = []
        return held

    def _hold(self, frame: Frame) -> None:
        """Past the memory limit, frames that lie between two near neighbours are dropped."""
        reading = self._keeper.for_waiting(frame.reading, self._held_bytes)
        self._held.append(frame if reading is frame.reading else replace(frame, reading=reading))
        self._sizes.append(size_of(frame.reading))
        self._held_bytes += self._sizes[-1]
        while self._held_bytes > _MOST_HELD_BYTES and len(self._held) > 2:
            poses = np.array([each.pose[:3] for each in self._held])
            changes = np.abs(poses[2:] - poses[:-2]).sum(axis=(1, 2))
            spare = 1 + 2 * np.argsort(changes[::2])[: len(changes) // 8 + 1]
            for index in sorted(spare.tolist(), reverse=True):
                del self._held[index]
                self._held_bytes -= self._sizes.pop(index)

    def _judge(self, is_last_chance: bool) -> list[Frame]:
        seen = {sensor: samples for sensor, samples in self._samples.items() if samples}
        solid = [sensor for sensor, samples in seen.items() if not samples[0].is_planar]
        axes, up = self._settings.sensor_axes, self._settings.up
        diagnoses = {sensor: diagnose(seen[sensor], axes, is_last_chance) for sensor in solid}
        for sensor, diagnosis in diagnoses.items():
            seen[sensor] = turned(seen[sensor], diagnosis.axes)
        if seen:
            busiest = max(seen.values(), key=len)
            axis, is_settled = up_axis(busiest) if up == "auto" else (up, True)
            is_settled = is_settled and all(each.is_settled for each in diagnoses.values())
            if not (is_settled or is_last_chance):
                return []
            normals = [np.empty((0, 3)), *(each.surfaces.normals for each in diagnoses.values())]
            self._level(busiest, np.concatenate(normals), axis)
        for sensor, diagnosis in diagnoses.items():
            self._calibration.of(sensor).sensor_axes = diagnosis.axes
            if axes == "auto" and diagnosis.axes in FAULTS:
                self._note(f"the poses of {sensor!r} {FAULTS[diagnosis.axes]}; mended")
        for sensor, samples in seen.items():
            if axes != "given" and hangs_upside_down(samples):
                self._calibration.of(sensor).upside_down = True
                self._note(
                    f"the sweeps of {sensor!r} turn against its poses, so it hangs upside down; "
                    "mended (--sensor-axes given keeps it as it is)"
                )
            if body := OwnBody.find(samples):
                self._bodies[sensor] = body
                self._calibration.of(sensor).sees_own_body = True
                self._note(f"{sensor!r} sees the robot or the walker; dropping those returns")
        self.is_over = True
        return [self._mend(frame) for frame in self.take_back()]

    def _level(self, samples: list[CalibrationSample], normals: Floats, axis: str) -> None:
        self._world_turn, tilt = world_turn(samples, normals, axis, self._settings.levelling)
        self._calibration.up, self._calibration.tilt = axis, round(math.degrees(tilt), 1)
        if axis != "z" and self._settings.up == "auto":
            self._note(f"the world has {axis} up; turned to z up (--up overrides this)")
        if tilt:
            self._note(f"the world is tilted by {math.degrees(tilt):.1f} degrees; levelled")

    def _mend(self, frame: Frame) -> Frame:
        axes = self._calibration.of(frame.reading.frame_id).sensor_axes
        if self._world_turn is None and axes not in TURNS and not self._bodies:
            return frame
        reading, pose = frame.reading, frame.pose
        if self._world_turn is not None:
            pose = self._world_turn @ pose
        if axes in TURNS:
            pose = pose @ TURNS[axes]
        if body := self._bodies.get(reading.frame_id):
            reading = body.remove_from(reading)
        return replace(frame, reading=reading, pose=pose)


def _is_near(first: Floats, second: Floats) -> bool:
    distance, cos_turn = change_between(first, second)
    return distance < _SAMPLE_DISTANCE and cos_turn > 1 - _SAMPLE_TURN**2 / 2
