"""Free space counts against a wall, and against whoever reported it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.server.alignment.fit import TOLERANCE
from comnsense_ros.server.alignment.plane import Points, cut, dot, oriented
from comnsense_ros.server.alignment.pose_graph import Poses
from comnsense_ros.server.alignment.sheet import NORMAL_LEVER, SAME_STOREY, Laid

# Weight against the share of wall length that is seen through. A liar's other walls still count
# where nobody else has been, unless most of what it says is false.
SHARES, WEIGHTS = (0.06, 0.2, 0.45, 0.6), (1.0, 0.35, 0.35, 0.1)
SUSPECT = 0.85  # the weight below which a scan's refuted walls are left out
_REFUTED_SHARE = 0.15
_SPACING = 0.6  # m
_WITNESSES = 8
_LIKE_SAMPLES = 12
_DOUBT = 60.0  # m of wall by which a small scan is judged as its recording is


class Refutation(NamedTuple):
    """For each wall of some scans."""

    scans: Ints
    crossed: Floats
    """The length that stands in free floor."""
    lengths: Floats

    def by_scan(self, count: int) -> tuple[Floats, Floats]:
        crossed, whole = (np.bincount(self.scans, part, count) for part in self[1:])
        return crossed.astype(float), whole.astype(float)


def seen_through(
    scans: Sequence[Laid], recordings: Ints | None = None, apart: int = 0
) -> Refutation:
    """A scan that saw a wall itself is no witness against another's.

    Given the scans' `recordings`, nothing counts against a wall that another recording saw too.
    Witnesses stand at least `apart` places from the accused in `scans`.
    """
    walls = [scan.sheet.faces[scan.sheet.walls] for scan in scans]
    starts, ends = np.concatenate(walls).T
    which, points, lengths = cut(starts, ends, _SPACING)
    wall_owners = np.arange(len(scans)).repeat([len(own) for own in walls])
    owners = wall_owners[which]
    poses = Poses.of([scan.pose for scan in scans])
    points = poses.outward(owners, points)
    normals = 1j * ((ends - starts) / np.abs(ends - starts))[which] * poses.headings[owners]
    accused, witnesses = _accusations(scans, poses, points, owners)
    heard = np.abs(owners[accused] - witnesses) >= apart
    accused, witnesses = accused[heard], witnesses[heard]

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
    by_wall = np.bincount(which[crossed], lengths[crossed], len(starts)).astype(float)
    return Refutation(wall_owners, by_wall, np.abs(ends - starts))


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


def weighed(reports: Sequence[Report], scans: Sequence[Laid]) -> list[PlacedScan]:
    """A scan's weight falls as it or its recording is seen through.

    Glass and bustle are seen through for everyone, so only what exceeds the usual share counts.
    """
    _, recordings = np.unique([report.key.recording for report in reports], return_inverse=True)
    refutation = seen_through(scans, recordings)
    crossed, whole = refutation.by_scan(len(scans))
    by_recording = np.bincount(recordings, crossed) / (np.bincount(recordings, whole) + 1e-9)
    usual = np.sort(by_recording)[(len(by_recording) - 1) // 2]
    own = by_recording[recordings]
    shares = np.maximum(own, (crossed + _DOUBT * own) / (whole + _DOUBT))
    weights = np.interp(shares - usual, SHARES, WEIGHTS).tolist()
    refuted = refutation.crossed > _REFUTED_SHARE * refutation.lengths
    placed = []
    for number, (report, scan) in enumerate(zip(reports, scans, strict=True)):
        if weights[number] < SUSPECT:
            false = np.flatnonzero(scan.sheet.walls)[refuted[refutation.scans == number]]
            faces = (face for index, face in enumerate(report.faces) if index not in false)
            report = replace(report, faces=tuple(faces))
        placed.append(PlacedScan(report, scan.pose, scan.z, weights[number]))
    return placed
