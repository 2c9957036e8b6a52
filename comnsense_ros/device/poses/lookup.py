"""Events in any order to Frames in stamp order."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from comnsense_ros.core.frame_names import is_body, is_odometry, is_world
from comnsense_ros.core.model.frames import (
    Cloud,
    DepthImage,
    Event,
    Frame,
    LaserSweep,
    Reading,
    Transform,
    sees_around,
)
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.calibration.first_frames import FirstFrames, size_of
from comnsense_ros.device.calibration.handedness import rolled
from comnsense_ros.device.calibration.record import Calibration
from comnsense_ros.device.calibration.sweep_timing import Timing, find_timing
from comnsense_ros.device.poses.deskewing import deskew, seen_from
from comnsense_ros.device.poses.rigid import Rigid, angle, as_matrix, compose, distance, inverse
from comnsense_ros.device.poses.transforms import PoseChain, TransformBuffer
from comnsense_ros.device.scans.key_frames import KeyFrameKeeper
from comnsense_ros.device.tracking.sources import PoseSource, odometry_for

MAX_EXTENT = 2000.0
"""Metres from the first pose, past which frames are dropped."""

_REORDER_TIME, _REORDER_COUNT = 1.5, 4
_LONGEST_WAIT = 60.0
_WAIT_FOR_ANY_POSE = 10.0
_MOST_WAITING_BYTES = 96 * 2**20
_LONGEST_SWEEP = 0.25
_CLOCK_RESET, _READINGS_OF_A_RESET = 10.0, 5
_FORGET_EVERY = 64
_MOST_FIRST_SWEEPS = 3000
_BRIEF_LOSS = 0.6
_SAME_PLACE, _SAME_HEADING = 0.2, 0.05


class PoseLookup:
    """Holds readings until their poses have come, then returns them as calibrated frames."""

    def __init__(self, settings: RecordingSettings) -> None:
        self.notes: list[str] = []
        self.dropped = 0
        """Readings that got no pose, came too late or came twice."""
        self._settings = settings
        self.calibration = Calibration(pose_scale=settings.pose_scale or 1.0)
        self.transforms = TransformBuffer(settings)
        self._first_frames = FirstFrames(settings, self.calibration, self.note)
        self._odometry: PoseSource | None = None
        self._waiting: list[tuple[float, int, Reading, int]] = []
        """A heap of each reading's stamp, serial number, self and original size in bytes."""
        self._keeper = KeyFrameKeeper()
        self._waiting_bytes = 0
        self._order = count()
        self._lack = ""
        self._now = self._latest = -math.inf
        self._latest_by_sensor: dict[str, float] = {}
        self._chains: dict[str, PoseChain] = {}
        """The chain of transforms that last gave each sensor its pose."""
        self._start: Rigid | None = None
        self._epoch = 0
        self._lost_since = math.inf
        self._clock_shift = 0.0
        self._stale_run = 0
        self._first_sweeps: dict[str, list[LaserSweep]] | None = {}
        """The first sweeps as they came, kept until their timing has been calibrated."""

    @property
    def waiting_for(self) -> str:
        """What keeps the latest readings from getting poses; empty when nothing does."""
        if self._now == -math.inf:
            return "no range data has come"
        if self._now - self._first_frames.held_since > _LONGEST_WAIT:
            return self._lack or "the device has hardly moved; mapping starts after a few metres"
        return self._lack

    def push(self, event: Event) -> list[Frame]:
        if isinstance(event, Transform):
            self.transforms.add(event, self._clock_shift)
            return self._release() if self._lack else []
        if event.frame_id not in self.calibration.sensors:
            self._meet(event)
        if self._clock_shift:
            event = replace(event, stamp=event.stamp + self._clock_shift)
        event = self._timed(event)
        is_stale = event.stamp < self._latest - _CLOCK_RESET
        self._stale_run = self._stale_run + 1 if is_stale else 0
        if self._stale_run >= _READINGS_OF_A_RESET:
            return self._restart_clock(event.stamp)
        self._now = event.stamp
        self._enqueue(event)
        return self._release()

    def finish(self) -> list[Frame]:
        frames = self._release(everything=True) + self._checked(self._first_frames.finish())
        return frames + self.finish() if self._waiting else frames

    def _enqueue(self, reading: Reading) -> None:
        size = size_of(reading)
        if self._lack:
            reading = self._keeper.for_waiting(reading, self._waiting_bytes)
        heapq.heappush(self._waiting, (reading.stamp, next(self._order), reading, size))
        self._waiting_bytes += size

    def _meet(self, reading: Reading) -> None:
        self.transforms.meet(reading)
        sensor = self.calibration.of(reading.frame_id)
        sensor.time_offset = self._settings.time_offset
        if isinstance(reading, DepthImage):
            sensor.depth_scale = reading.scale
        elif isinstance(reading, LaserSweep) and self._settings.beam_order == "reversed":
            sensor.beam_order = "reversed"

    def _timed(self, reading: Reading) -> Reading:
        sensor = self.calibration.of(reading.frame_id)
        if isinstance(reading, DepthImage) and not sensor.time_offset:
            return reading
        return sensor.timing.applied(sensor.upright(reading))

    def _retime(self, first: list[Frame]) -> bool:
        """Calibrate the lasers' timing and handedness. If they change, queue the frames again."""
        sweeps, self._first_sweeps = self._first_sweeps or {}, None
        mended, any_order = {}, self._settings.beam_order == "auto"
        for name, own in sweeps.items():
            sensor = self.calibration.of(name)
            if sensor.upside_down:
                mended[name], own = Timing(), list(map(rolled, own))
            chain = None if self._settings.time_offset else self.transforms.chain(name)
            if timing := find_timing(own, chain, any_order) if chain else None:
                mended[name], sensor.time_offset = timing, round(timing.offset, 3)
                if timing.backwards:
                    sensor.beam_order = "reversed"
                self.note(f"the sweeps of {name!r} fit the poses best {timing}; mended")
        if not mended:
            self._first_sweeps = None if self._first_frames.is_over else {}
            return False
        readings = [frame.reading for frame in first if frame.reading.frame_id not in sweeps]
        readings += [sweep for own in sweeps.values() for sweep in own]
        readings += [reading for _, _, reading, _ in self._waiting]
        self._waiting, self._waiting_bytes = [], 0
        self._first_frames = FirstFrames(self._settings, self.calibration, self.note)
        upright = (self.calibration.of(r.frame_id).upright(r) for r in readings)
        self._start_again(mended.get(r.frame_id, Timing()).applied(r) for r in upright)
        return True

    def _checked(self, frames: list[Frame]) -> list[Frame]:
        """Pass frames on, unless their timing is wrong. Note if they have only odometry."""
        if frames and self._first_sweeps is not None and self._retime(frames):
            return []
        is_tracked = self._settings.tracking != "never" and not self._odometry
        if frames and is_tracked and is_odometry(world := frames[-1].world):
            self.note(f"the only poses are odometry (frame {world!r}); refined by tracking")
        return frames

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)

    def _restart_clock(self, stamp: float) -> list[Frame]:
        """Handle a clock that jumped back, by shifting later stamps to follow the last one."""
        frames = self._release(everything=True)
        self._clock_shift += self._latest + 2 * _CLOCK_RESET - stamp
        self.dropped += 1
        self._stale_run = 0
        self._epoch += 1
        return frames

    def _release(self, everything: bool = False) -> list[Frame]:
        frames: list[Frame] = []
        while self._waiting:
            stamp, order, reading, size = self._waiting[0]
            age = self._now - stamp
            forced = everything or self._waiting_bytes > _MOST_WAITING_BYTES
            if not forced and (age < _REORDER_TIME or len(self._waiting) <= _REORDER_COUNT):
                break
            viewpoint = self._viewpoint(reading)
            chain = self._chain(reading, viewpoint, math.inf if forced else age)
            known = self._chains.get(viewpoint)
            if chain and known and known.route != chain.route and self._redo(chain):
                continue
            end = stamp if getattr(reading, "times", None) is None else stamp + _LONGEST_SWEEP
            ready = chain is not None and chain.is_ready(end, self._now)
            if not (ready or forced or age > _LONGEST_WAIT):
                self._lack = self._lack or self._describe_lack(reading, chain)
                break
            heapq.heappop(self._waiting)
            self._waiting_bytes -= size
            epoch = self._epoch
            frame = self._register(reading, viewpoint, chain) if chain else None
            if frame is None:
                self.dropped += 1
                self._lack = self._describe_lack(reading, chain)
            else:
                self._lack = ""
                if known and frame.epoch == epoch and known.route.world != frame.world:
                    frames += self._hand_on(_as_before(frame, known), reading)
                frames += self._hand_on(frame, reading)
            if order % _FORGET_EVERY == 0 and self._waiting:
                oldest = min(self._now, self._waiting[0][0], self._first_frames.held_since)
                self.transforms.forget_before(oldest - 2 * _CLOCK_RESET)
        return frames

    def _hand_on(self, frame: Frame, as_it_came: Reading) -> list[Frame]:
        if not frame.is_posed:
            self._note_tracking(frame.reading.frame_id)
            self._odometry = self._odometry or odometry_for(frame)
            located = self._odometry.locate(frame)
            return self._first_frames.push(located) if located else []
        if self._first_sweeps is not None and isinstance(as_it_came, LaserSweep):
            self._first_sweeps.setdefault(as_it_came.frame_id, []).append(as_it_came)
            del self._first_sweeps[as_it_came.frame_id][:-_MOST_FIRST_SWEEPS]
        return self._checked(self._first_frames.push(frame))

    def _note_tracking(self, sensor: str) -> None:
        self.note(f"{sensor!r} has no poses; tracked from its own data")
        top = self.transforms.graph.lineage(sensor)[-1]
        if not (self._settings.mount_pose or is_body(top) or is_world(top)):
            self.note(
                f"{top!r} has no mount, so it is assumed to be upright; if it hangs upside down, "
                "the plan is mirrored, and --mount 0,0,0,3.1416,0,0 mends that"
            )

    def _chain(self, reading: Reading, viewpoint: str, age: float) -> PoseChain | None:
        """A sensor's chain to the world. One that can be tracked gives up waiting for poses."""
        self.transforms.choose_parents(reading.stamp)
        chain = self.transforms.chain(viewpoint, isinstance(reading, DepthImage))
        if chain or viewpoint != reading.frame_id:
            return chain
        if any(known.route.is_posed for known in self._chains.values()):
            return None
        if viewpoint not in self._chains:
            patience = _LONGEST_WAIT if self.transforms.graph.has_motion else _WAIT_FOR_ANY_POSE
            if age < patience or not sees_around(reading):
                return None
        return self.transforms.chain(viewpoint, unposed=True)

    def _redo(self, chain: PoseChain) -> bool:
        """Queue the held frames again, if a late transform gave their sensor a better route."""
        since = self._first_frames.held_since
        if since == math.inf or chain.pose_at(since) is None:
            return False
        held = self._first_frames.take_back()
        if held:
            self._first_sweeps = None if self._first_sweeps is None else {}
            self._start_again(frame.reading for frame in held)
        return bool(held)

    def _start_again(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            self._enqueue(reading)
        self._chains, self._latest_by_sensor = {}, {}
        self._start, self._latest, self._epoch = None, -math.inf, 0
        self._odometry = None

    def _viewpoint(self, reading: Reading) -> str:
        graph, frame = self.transforms.graph, reading.frame_id
        if isinstance(reading, Cloud) and frame not in self._chains and graph.is_fixed(frame):
            viewpoint = graph.viewpoint()
            return "base_link" if viewpoint is None else viewpoint
        return frame

    def _register(self, reading: Reading, viewpoint: str, chain: PoseChain) -> Frame | None:
        stamp = reading.stamp
        if stamp < self._latest or stamp == self._latest_by_sensor.get(reading.frame_id):
            return None
        pose, broke = chain.follow(self._latest if self._start else stamp, stamp)
        if pose and distance(self._start or pose, pose) > MAX_EXTENT:
            self.note(f"dropping frames posed more than {MAX_EXTENT:g} m from the start")
            pose = None
        if pose is None:
            self._lost_since = min(self._lost_since, stamp)
            return None
        broke = broke or (self._start is not None and stamp - self._lost_since > _BRIEF_LOSS)
        self._lost_since = math.inf
        ready = self._in_sensor_frame(reading, viewpoint, pose, chain)
        if ready is None:
            return None
        known = self._chains.get(viewpoint)
        if known and known is not chain and known.route != chain.route:
            broke = broke or not self._goes_on(known, chain, stamp)
        self._chains[viewpoint] = chain
        self._start = self._start or pose
        self._latest = self._latest_by_sensor[reading.frame_id] = stamp
        self._epoch += broke
        is_posed = chain.route.is_posed or not sees_around(reading)
        return Frame(ready, as_matrix(pose), self._epoch, chain.route.world, is_posed)

    def _goes_on(self, old: PoseChain, new: PoseChain, stamp: float) -> bool:
        """Whether a new route places the device where the old one did, or in a world above."""
        if not (old.route.is_posed and new.route.is_posed):
            return False
        if old.route.world != new.route.world and old.pose_at(stamp):
            return True
        before, after = old.pose_at(self._latest), new.pose_at(self._latest)
        if before is None or after is None:
            return False
        return distance(before, after) < _SAME_PLACE and angle(before, after) < _SAME_HEADING

    def _in_sensor_frame(
        self, reading: Reading, viewpoint: str, pose: Rigid, chain: PoseChain
    ) -> Reading | None:
        if isinstance(reading, DepthImage):
            return reading
        if isinstance(reading, Cloud) and viewpoint != reading.frame_id:
            above = self.transforms.chain(reading.frame_id)
            if reading.frame_id != chain.route.world:
                placed = above.pose_at(reading.stamp) if above else None
                if placed is None:
                    return None
                pose = compose(inverse(placed), pose)
            return seen_from(reading, viewpoint, as_matrix(pose))
        if isinstance(reading, Cloud) and any(reading.origin):
            reading = seen_from(reading, viewpoint, np.eye(4))
        return deskew(reading, pose, chain)

    def _describe_lack(self, reading: Reading, chain: PoseChain | None) -> str:
        if chain is None:
            return self.transforms.graph.lack(reading.frame_id)
        first, last = chain.span()
        return (
            f"no pose in {chain.route.world!r} for {reading.frame_id!r} at {reading.stamp:.2f} s; "
            f"poses run from {first:.2f} to {last:.2f} s, so check for gaps and differing clocks"
        )


def _as_before(frame: Frame, chain: PoseChain) -> Frame:
    """The first frame in a new world is also given in the old one, which ties the two together."""
    pose = chain.pose_at(frame.reading.stamp)
    return replace(frame, pose=as_matrix(pose) if pose else frame.pose, world=chain.route.world)
