"""Asks the quality check why a wall came out weak."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.frames import Frame
from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.patches import Assess, Patches, points_of
from comnsense_ros.core.report import Face, Verdict
from comnsense_ros.core.settings.quality import QualitySettings

WALL_LENGTH, WALL_SPAN = 1.5, 0.8  # m long, and m from the lowest to the highest sample
FEW_SAMPLES = 60  # a square metre
WIDE_SPREAD = 0.04  # m
MOST_POINTS = 20_000  # of a frame that the check gets
PROBES = 600  # points that tell how well a frame sees a face
ON_FACE = 0.15  # m
FEWEST_PATCHES = 3
FAULTY_SHARE = {Verdict.SPARSE: 0.5, Verdict.MISSING: 0.3}  # a hole shows only along its rim
LEAST_QUALITY = 0.2


def check_weak_faces(
    frames: Sequence[Frame],
    faces: Sequence[Face],
    floor_z: float,
    assess: Assess,
    settings: QualitySettings,
) -> tuple[tuple[Face, ...], Patches | None]:
    """The faces with their verdicts, and the patches if any were checked, in the device's frame."""
    weak = [index for index, face in enumerate(faces) if is_weak(face)]
    if not (settings.enabled and weak and frames):
        return tuple(faces), None
    suspects = [faces[index] for index in weak]
    merits = np.array([_merit(frame, suspects, floor_z) for frame in frames])
    # Only a face's best views may speak for it: from afar, any wall is sparse.
    speaks = (merits > 0) & (merits >= 0.7 * merits.max(axis=0))
    need = np.array([face.length for face in suspects])

    judged, checked = list(faces), []
    for _ in range(settings.frames_per_scan):
        best = int(np.argmax(speaks @ need))
        if not speaks[best] @ need:
            break
        patches = assess(points_of(frames[best].reading, MOST_POINTS))
        positions = _in_world(patches.positions, frames[best])
        checked.append(replace(patches, positions=positions.astype(np.float32)))
        lying = _lying_on(suspects, positions, floor_z)
        for suspect in np.flatnonzero(speaks[best] & (need > 0)):
            if lying[suspect].sum() >= FEWEST_PATCHES:
                judged[weak[suspect]] = _judge(suspects[suspect], patches.verdicts[lying[suspect]])
                need[suspect] = 0
        speaks[best] = False
    if not checked:
        return tuple(faces), None
    return tuple(judged), Patches(
        np.concatenate([patches.positions for patches in checked]),
        np.concatenate([patches.verdicts for patches in checked]),
        checked[0].radius,
    )


def is_weak(face: Face) -> bool:
    span = face.high - face.low
    if face.overlooked or span < WALL_SPAN or face.length < WALL_LENGTH:
        return False
    return face.support < FEW_SAMPLES * face.length * span or face.sigma > WIDE_SPREAD


def _judge(face: Face, verdicts: NDArray[np.uint8]) -> Face:
    for fault, share in FAULTY_SHARE.items():
        if np.mean(verdicts == fault) >= share:
            good = float(np.mean(verdicts == Verdict.GOOD))
            return replace(face, verdict=fault, quality=face.quality * max(good, LEAST_QUALITY))
    return replace(face, verdict=Verdict.GOOD)


def _merit(frame: Frame, faces: Sequence[Face], floor_z: float) -> Floats:
    """The share of the frame's points that lie on each face."""
    probes = _in_world(points_of(frame.reading, PROBES).reshape(-1, 3), frame)
    in_front = [np.dot(frame.pose[:2, 3] - face.start, face.normal) > 0 for face in faces]
    return np.asarray(
        _lying_on(faces, probes, floor_z).sum(axis=1) * in_front / max(len(probes), 1)
    )


def _lying_on(faces: Sequence[Face], points: Floats, floor_z: float) -> Bools:
    """(faces, points)."""
    table = np.array([(*f.start, *f.direction, f.length, f.low, f.high, f.sigma) for f in faces])
    starts, directions = table[:, :2], table[:, 2:4]
    length, low, high, sigma = table[:, 4:].T[:, :, None]
    along, off = (
        axis @ points[:, :2].T - (axis * starts).sum(axis=1, keepdims=True)
        for axis in (directions, left_of(directions))
    )
    height = points[:, 2] - floor_z
    within = (along > 0) & (along < length) & (height > low) & (height < high)
    return np.asarray(within & (np.abs(off) < ON_FACE + 2 * sigma))


def _in_world(points: Floats, frame: Frame) -> Floats:
    return np.asarray(points @ frame.pose[:3, :3].T + frame.pose[:3, 3])
