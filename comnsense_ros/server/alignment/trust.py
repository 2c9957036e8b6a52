"""Free space counts against a wall, and against whoever reported it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.server.alignment.fit import TOLERANCE
from comnsense_ros.server.alignment.plane import Points, cut, dot, oriented
from comnsense_ros.server.alignment.pose_graph import Poses
from comnsense_ros.server.alignment.sheet import NORMAL_LEVER, SAME_STOREY, Laid

SUSPECT_SHARES = (
    0.06,
    0.2,
)  # of wall length seen through, at which weight starts and stops falling
LEAST_WEIGHT = 0.1
_SPACING = 0.6  # m
_WITNESSES = 8
_LIKE_SAMPLES = 12
_DOUBT = 60.0  # m of wall by which a small scan is judged as its recording is


def seen_through(scans: Sequence[Laid], recordings: Ints | None = None) -> tuple[Floats, Floats]:
    """Each scan's length of wall that stands in free floor, and its whole length of wall.

    A scan that saw the wall itself is no witness against another's. Given the scans'
    `recordings`, nothing counts against a wall that another recording saw too.
    """
    walls = [scan.sheet.faces[scan.sheet.walls] for scan in scans]
    starts, ends = np.concatenate(walls).T
    which, points, lengths = cut(starts, ends, _SPACING)
    owners = np.arange(len(scans)).repeat([len(own) for own in walls])[which]
    poses = Poses.of([scan.pose for scan in scans])
    points = poses.outward(owners, points)
    normals = 1j * ((ends - starts) / np.abs(ends - starts))[which] * poses.headings[owners]
    accused, witnesses = _accusations(scans, poses, points, owners)

    upheld = np.zeros(len(accused), bool)
    if len(accused):
        heights = np.array([scan.z for scan in scans])[owners]
        rows = oriented(points, normals, NORMAL_LEVER, heights / SAME_STOREY / 2)
        distances, like = cKDTree(rows, balanced_tree=False).query(
            rows[accused], _LIKE_SAMPLES, distance_upper_bound=_SPACING
        )
        own = accused[:, None]
        like = np.where(np.isfinite(distances), like, own)
        same_wall = np.abs(dot(points[own] - points[like], normals[own])) < TOLERANCE
        speaks = (owners[like] == witnesses[:, None]) & (owners[like] != owners[own])
        if recordings is not None:
            speaks |= recordings[owners[like]] != recordings[owners[own]]
        upheld = ~(same_wall & speaks).any(axis=1)
    crossed = np.unique(accused[upheld])
    return (
        np.bincount(owners[crossed], lengths[crossed], len(scans)),
        np.bincount(owners, lengths, len(scans)),
    )


def _accusations(
    scans: Sequence[Laid], poses: Poses, points: Points, owners: Ints
) -> tuple[Ints, Ints]:
    """Pairs of a point and a scan nearby in whose clear floor it lies."""
    heights = np.array([scan.z for scan in scans])
    planar = np.array([scan.sheet.planar for scan in scans])
    points_of = np.split(np.arange(len(points)), np.searchsorted(owners, range(1, len(scans))))
    places = np.column_stack([poses.positions.real, poses.positions.imag, 10 * heights])
    _, nearest = cKDTree(places).query(places, list(range(1, min(_WITNESSES, len(scans)) + 1)))
    accused = []
    for witness, near in enumerate(nearest):
        same_storey = np.abs(heights[near] - heights[witness]) < SAME_STOREY
        # A camera sees over what a laser hits.
        others = near[same_storey & (planar[near] <= planar[witness]) & (near != witness)]
        at = np.concatenate([points_of[scan] for scan in (witness, *others)])
        local = (points[at] - poses.positions[witness]) / poses.headings[witness]
        accused.append(at[scans[witness].sheet.is_clear(local)])
    return np.concatenate(accused), np.arange(len(scans)).repeat([len(at) for at in accused])


def weights_of(scans: Sequence[Laid], recordings: Ints) -> Floats:
    """1 for a scan that is borne out, falling as it or its recording is seen through.

    Glass and bustle are seen through for everyone, so only what exceeds the usual share counts.
    """
    crossed, whole = seen_through(scans, recordings)
    by_recording = np.bincount(recordings, crossed) / (np.bincount(recordings, whole) + 1e-9)
    usual = np.sort(by_recording)[(len(by_recording) - 1) // 2]
    own = by_recording[recordings]
    shares = np.maximum(own, (crossed + _DOUBT * own) / (whole + _DOUBT))
    weights: Floats = np.interp(shares - usual, SUSPECT_SHARES, (1.0, LEAST_WEIGHT))
    return weights
