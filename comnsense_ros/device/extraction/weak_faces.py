"""Asks the quality check why a wall came out weak."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.geometry import Bools, Floats, left_of
from comnsense_ros.core.model.frames import Frame, LaserSweep
from comnsense_ros.core.model.patches import Assess, Patches, points_of
from comnsense_ros.core.model.report import WALL_HEIGHT, Face, Verdict
from comnsense_ros.core.settings.quality import QualitySettings

WALL_LENGTH, WALL_SPAN = 1.0, 0.8  # m long, and m from the lowest to the highest sample
FEW_SAMPLES = 43  # a square metre, at the default `samples_per_frame`
WIDE_SPREAD = 0.02  # m
MOST_POINTS = 8_000  # of a frame that the check gets
CANDIDATES = 24  # frames of a scan; neighbours show much the same
PROBES = 200  # points that tell how well a frame sees a face
LEAST_SHARE = 0.03  # of a frame's points; fewer hold too few patches
LEAST_VIEW = 1.5  # m2 of weak faces in a frame; less is a glimpse
ON_FACE, DEPTH_NOISE = 0.15, 0.004  # m, and m more for each m2 of squared range
FEWEST_PATCHES = 2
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
    frames = [frame for frame in frames if not isinstance(frame.reading, LaserSweep)]
    if not (settings.enabled and weak and frames):
        return tuple(faces), None
    suspects = [faces[index] for index in weak]
    frames = frames[:: math.ceil(len(frames) / CANDIDATES)]
    shares, areas = _views_of(frames, suspects, floor_z)
    # Only a face's best views may speak for it: from afar, any wall is sparse.
    speaks = (shares >= np.maximum(0.7 * shares.max(axis=0), LEAST_SHARE)) * areas

    judged, checked = list(faces), []
    for _ in range(settings.frames_per_scan):
        best = int(np.argmax(speaks.sum(axis=1)))
        if speaks[best].sum() < LEAST_VIEW:
            break
        patches = assess(points_of(frames[best].reading, MOST_POINTS))
        positions = _in_world(patches.positions, frames[best])
        checked.append(replace(patches, positions=positions.astype(np.float32)))
        lying = _lying_on(suspects, positions, _squares(patches.positions), floor_z)
        for suspect in np.flatnonzero(speaks[best] * (lying.sum(axis=1) >= FEWEST_PATCHES)):
            judged[weak[suspect]] = _judge(suspects[suspect], patches.verdicts[lying[suspect]])
            speaks[:, suspect] = 0
        speaks[best] = 0
    if not checked:
        return tuple(faces), None
    faulty = [face for face in judged if face.verdict in FAULTY_SHARE]
    return tuple(_as_its_wall(face, faulty) for face in judged), Patches(
        np.concatenate([patches.positions for patches in checked]),
        np.concatenate([patches.verdicts for patches in checked]),
        checked[0].radius,
    )


def is_weak(face: Face) -> bool:
    wall_like = face.high - face.low >= WALL_SPAN and face.length >= WALL_LENGTH
    # Range noise can make a far wall seem overlooked, so its height has the last word.
    furniture = face.overlooked and face.high < WALL_HEIGHT
    return wall_like and not furniture and _is_poorly_sampled(face)


def _is_poorly_sampled(face: Face) -> bool:
    area = face.length * (face.high - face.low)
    return face.support < FEW_SAMPLES * area or face.sigma > WIDE_SPREAD


def _as_its_wall(face: Face, faulty: Sequence[Face]) -> Face:
    """Give a scrap that is too small to judge the verdict of the faulty wall it lies in."""
    if face.verdict == Verdict.UNCHECKED and _is_poorly_sampled(face):
        for wall in faulty:
            offset = face.middle - wall.middle
            gap = abs(offset @ wall.direction) - (face.length + wall.length) / 2
            in_line = face.normal @ wall.normal > 0.9 and abs(offset @ wall.normal) < 2 * ON_FACE
            if in_line and gap < WALL_LENGTH:
                return replace(face, verdict=wall.verdict, quality=wall.quality)
    return face


def _judge(face: Face, verdicts: NDArray[np.uint8]) -> Face:
    for fault, share in FAULTY_SHARE.items():
        if np.mean(verdicts == fault) >= share:
            good = float(np.mean(verdicts == Verdict.GOOD))
            return replace(face, verdict=fault, quality=face.quality * max(good, LEAST_QUALITY))
    return replace(face, verdict=Verdict.GOOD)


def _views_of(frames: Sequence[Frame], faces: Sequence[Face], floor_z: float) -> Floats:
    """(2, frames, faces): the share of a frame's points on a face, and the area that they cover.

    The area is that across the view of a sensor that sees one steradian, as depth cameras do.
    """
    probes = [points_of(frame.reading, PROBES).reshape(-1, 3) for frame in frames]
    sizes = np.array([len(points) for points in probes])
    owners = np.repeat(np.arange(len(frames)), sizes)
    squares = _squares(np.concatenate(probes))
    placed = np.concatenate(list(map(_in_world, probes, frames)))
    sensors = np.array([frame.pose[:2, 3] for frame in frames])
    views = np.zeros((2, len(frames), len(faces)))
    for index, lying in enumerate(_lying_on(faces, placed, squares, floor_z)):
        in_front = (sensors - faces[index].start) @ faces[index].normal > 0
        for view, weights in zip(views, (None, squares[lying]), strict=True):
            view[:, index] = np.bincount(owners[lying], weights, len(frames)) * in_front
    return np.asarray(views / sizes.clip(1)[:, None])


def _lying_on(faces: Sequence[Face], points: Floats, squares: Floats, floor_z: float) -> Bools:
    """(faces, points). `squares` are the points' squared ranges."""
    table = np.array([(*f.start, *f.direction, f.length, f.low, f.high, f.sigma) for f in faces])
    starts, directions = table[:, :2], table[:, 2:4]
    length, low, high, sigma = table[:, 4:].T[:, :, None]
    along, off = (
        axis @ points[:, :2].T - (axis * starts).sum(axis=1, keepdims=True)
        for axis in (directions, left_of(directions))
    )
    height = points[:, 2] - floor_z
    within = (along > 0) & (along < length) & (height > low) & (height < high)
    return np.asarray(within & (np.abs(off) < ON_FACE + sigma + DEPTH_NOISE * squares))


def _squares(points: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", points, points, dtype=np.float64))


def _in_world(points: Floats, frame: Frame) -> Floats:
    return np.asarray(points @ frame.pose[:3, :3].T + frame.pose[:3, 3])
