"""Which way is up in a device's world."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.surfaces import UP_VECTORS, find_vertical, turn_to_z
from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame
from comnsense_ros.device.calibration.samples import CalibrationSample, widest_turn

_LEAST_TILT = math.radians(0.5)
_MOST_TILT = math.radians(44)
_LASER_WOBBLE, _SQUARE = math.radians(1.0), math.radians(3.0)
_NEAR_ORIGIN, _NEAR_DATUM = 300.0, 5.0
"""An origin further off or further below than this is not where a tracker started."""
_CLEAR_LEAD = 0.25
_SHORTEST_WALK = 1.0


def up_axis(samples: Sequence[CalibrationSample]) -> tuple[str, bool]:
    """'z', 'y' or '-y', and whether more motion could not change that.

    People and robots turn about the vertical and travel across it, and hold a camera level.
    """
    poses = np.array([each.pose for each in samples if each.sensor == samples[0].sensor])
    in_sensor = poses[:, :3, :3].mean(axis=0)
    unsteady = np.sqrt(np.maximum(1 - (in_sensor**2).sum(axis=1), 0))
    spans = np.ptp(poses[:, :3, 3], axis=0)
    doubt = unsteady + spans / max(float(np.linalg.norm(spans)), _SHORTEST_WALK)
    if samples[0].is_planar:
        doubt -= np.abs(in_sensor[:, 2])
    elif samples[0].kind is DepthImage:
        doubt -= 0.3 * np.abs(in_sensor[:, 1])
    if doubt[1] > doubt[2] - _CLEAR_LEAD:
        return "z", bool(doubt[2] < doubt[1] - _CLEAR_LEAD)
    # Visual SLAM calls its first optical frame the world, in which y is down.
    starts_as_world = np.trace(poses[0, :3, :3]) > 2.5 and not samples[0].is_planar
    is_camera = samples[0].kind is DepthImage or bool((samples[0].points[:, 2] > 0).all())
    return "-y" if starts_as_world and is_camera else "y", widest_turn(samples) > 2.6


def world_turn(
    samples: Sequence[CalibrationSample], normals: Floats, axis: str, levels: bool
) -> tuple[Floats | None, float]:
    """The (4, 4) motion that levels the world, if any is needed, and the tilt that it removes."""
    quarter = turn_to_z(np.array(UP_VECTORS[axis]))
    nominal = quarter[2]
    up = _vertical(samples, normals, nominal) if levels else None
    tilt = 0.0 if up is None else math.acos(min(float(up @ nominal), 1.0))
    motion = np.eye(4)
    motion[:3, :3] = quarter
    if up is None or tilt < _LEAST_TILT:
        return None if axis == "z" else motion, 0.0
    level, start = turn_to_z(quarter @ up), quarter @ samples[0].pose[:3, 3]
    motion[:3, :3] = level @ quarter
    if np.linalg.norm(start) > _NEAR_ORIGIN or abs(level[2] @ start) > _NEAR_DATUM:
        motion[:3, 3] = start - level @ start
    return motion, tilt


def turned_upright(path: Sequence[Frame], axis: str, note: Callable[[str], None]) -> list[Frame]:
    """Turn frames with no points so that z is up, assuming that they are a camera's."""
    samples = [CalibrationSample("", Cloud, np.ones((1, 3)), frame.pose) for frame in path]
    if axis == "auto" and (axis := up_axis(samples)[0]) != "z":
        note(f"the world has {axis} up; turned to z up (--up overrides this)")
    turn, _ = world_turn(samples, np.empty((0, 3)), axis, levels=False)
    return [frame if turn is None else replace(frame, pose=turn @ frame.pose) for frame in path]


def _vertical(
    samples: Sequence[CalibrationSample], normals: Floats, nominal: Floats
) -> Floats | None:
    """The vertical from surface normals, starting from the up axis and from the axis of turning."""
    if not len(normals):
        return _laser_vertical(samples, nominal)
    steadiest = np.linalg.svd(np.mean([each.pose[:3, :3] for each in samples], axis=0))[0][:, 0]
    guesses = (nominal, steadiest * (np.sign(steadiest @ nominal) or 1))
    found = [up for guess in guesses if (up := find_vertical(normals, guess)) is not None]
    found = [up for up in found if up @ nominal > math.cos(_MOST_TILT)]
    return max(found, key=lambda up: _count_square(normals, up), default=None)


def _count_square(normals: Floats, up: Floats) -> int:
    """Count the surfaces that are upright or level."""
    angles = np.arccos(np.minimum(np.abs(normals @ up), 1))
    return int(np.count_nonzero(np.minimum(angles, math.pi / 2 - angles) < _SQUARE))


def _laser_vertical(samples: Sequence[CalibrationSample], nominal: Floats) -> Floats | None:
    """The normal of a 2D laser's scan plane, if that stays constant while the robot turns."""
    own = [each for each in samples if each.sensor == samples[0].sensor]
    normals = np.array([each.pose[:3, 2] for each in own])
    mean = normals.mean(axis=0)
    up: Floats = mean / max(float(np.linalg.norm(mean)), 1e-9) * np.sign(mean @ nominal)
    steady = np.linalg.norm(normals - mean, axis=1).max() < _LASER_WOBBLE
    return up if steady and widest_turn(own) > 1 and up @ nominal > math.cos(_MOST_TILT) else None
