"""When a laser's beams were really taken. Wrong timing smears walls whenever the robot turns.

A robot's base and its laser are often stamped by two computers, and some drivers list the beams
against the order in which they were fired.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import cell_keys
from comnsense_ros.core.model.frames import LaserSweep, Reading
from comnsense_ros.device.poses.rigid import as_matrix
from comnsense_ros.device.poses.transforms import PoseChain

_COARSE = np.arange(-0.4, 0.41, 0.04)
_FINE = np.arange(-0.03, 0.031, 0.01)
_KNOTS = np.arange(-0.45, 0.66, 0.05)
_SWEEPS, _FEWEST_SWEEPS, _BEAMS = 40, 12, 180
_CELL = 0.05
_CLEAR_GAIN = 0.88


@dataclass(frozen=True)
class Timing:
    offset: float = 0.0
    backwards: bool = False

    def applied(self, reading: Reading) -> Reading:
        if isinstance(reading, LaserSweep) and self.backwards and reading.times is not None:
            reading = replace(reading, times=reading.times[::-1])
        return replace(reading, stamp=reading.stamp + self.offset) if self.offset else reading

    def __str__(self) -> str:
        order = " with its beams in reverse" if self.backwards else ""
        return f"shifted by {self.offset:+.2f} s{order}"


def find_timing(sweeps: Sequence[LaserSweep], chain: PoseChain, any_order: bool) -> Timing | None:
    """The timing under which the sweeps cover clearly fewer cells than as they are stamped."""
    placed = []
    for sweep in sweeps[:: len(sweeps) // _SWEEPS + 1]:
        poses = [chain.pose_at(sweep.stamp + knot) for knot in _KNOTS.tolist()]
        if all(poses) and not chain.follow(sweep.stamp + _KNOTS[0], sweep.stamp + _KNOTS[-1])[1]:
            placed.append(_at_each_knot(sweep, np.array([as_matrix(p) for p in poses if p])))
    if len(placed) < _FEWEST_SWEEPS:
        return None
    places, times = (np.concatenate(parts, axis=1) for parts in zip(*placed, strict=True))
    beams = np.arange(places.shape[1])

    def spread(timing: Timing) -> int:
        knots = (times[int(timing.backwards)] + timing.offset - _KNOTS[0]) / (_KNOTS[1] - _KNOTS[0])
        before = np.clip(knots.astype(np.intp), 0, len(_KNOTS) - 2)
        share = (knots - before)[:, None]
        points = (1 - share) * places[before, beams] + share * places[before + 1, beams]
        return int(np.count_nonzero(np.diff(np.sort(cell_keys(points + _CELL / 3, _CELL)))))

    orders = (False, True) if times.any() and any_order else (False,)
    best = min((Timing(offset, each) for each in orders for offset in _COARSE.tolist()), key=spread)
    best = min((replace(best, offset=best.offset + step) for step in _FINE.tolist()), key=spread)
    return best if spread(best) < _CLEAR_GAIN * spread(Timing()) else None


def _at_each_knot(sweep: LaserSweep, poses: Floats) -> tuple[Floats, Floats]:
    """(knots, beams, 3) places in the world, and (2, beams) times forwards and backwards."""
    beams = np.arange(0, len(sweep.points), len(sweep.points) // _BEAMS + 1)
    beams = beams[np.isfinite(sweep.points[beams]).all(axis=1)]
    times = np.zeros(len(sweep.points)) if sweep.times is None else sweep.times
    places = sweep.points[beams] @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    # A robot's rocking must not count as smear, so the axis across the scan plane is left out.
    places[..., np.abs(poses[0, :3, 2]).argmax()] = 0
    return places, np.array([times[beams], times[::-1][beams]])
