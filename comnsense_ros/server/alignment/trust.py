"""Free space counts against a wall, and against whoever reported it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints, Pose2
from comnsense_ros.core.memo import remembered
from comnsense_ros.core.model.report import PlacedScan, Report
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.correspondences import sightings
from comnsense_ros.server.alignment.layout import Layout
from comnsense_ros.server.alignment.likelihood import TRUE
from comnsense_ros.server.alignment.plane import cut
from comnsense_ros.server.alignment.submap import SPACING

# Weight against the share of wall length that is seen through. A liar's other walls still count
# where nobody else has been, unless most of what it says is false.
SHARES, WEIGHTS = (0.06, 0.2, 0.45, 0.6), (1.0, 0.35, 0.35, 0.1)
SUSPECT = 0.85  # the weight below which a scan's refuted walls are left out
_REFUTED_SHARE = 0.15
_DOUBT = 60.0  # m of wall by which a small scan is judged as its recording is


def weighed(atlas: Atlas) -> list[PlacedScan]:
    """The placed scans, with less weight where others saw through their walls.

    Glass and bustle are seen through for everyone, so only what exceeds the usual share counts.
    """
    floors = [(floor, _refutations(floor)) for floor, _ in atlas.floors()]
    crossed, whole = np.concatenate([found.totals for _, found in floors]).T
    tracks = [track for floor, _ in floors for track in floor.tracks]
    _, recordings = np.unique([track.recording for track in tracks], return_inverse=True)
    recordings = recordings.repeat([*map(len, tracks)])
    by_recording = np.bincount(recordings, crossed) / (np.bincount(recordings, whole) + 1e-9)
    usual = np.sort(by_recording)[(len(by_recording) - 1) // 2]
    own = by_recording[recordings]
    shares = np.maximum(own, (crossed + _DOUBT * own) / (whole + _DOUBT))
    weights = np.interp(shares - usual, SHARES, WEIGHTS).round(2)
    ends = np.cumsum([len(floor.submaps) for floor, _ in floors])
    return [
        scan
        for (floor, found), own in zip(floors, np.split(weights, ends[:-1]), strict=True)
        for scan in _placed_scans(floor, found, own)
    ]


@dataclass(frozen=True, eq=False)
class _Refutations:
    walls: list[Floats]
    """Each scan has (2, n): how much of each long wall stands in free floor, and its length."""
    totals: Floats


@remembered
def _refutations(floor: Atlas) -> _Refutations:
    walls = [one for part, own, _ in floor.batches() for one in _all_seen_through(part, own)]
    return _Refutations(walls, np.array([one.sum(axis=1) for one in walls]))


@remembered
def _placed_scans(floor: Atlas, found: _Refutations, weights: Floats) -> list[PlacedScan]:
    reports = [report for track in floor.tracks for report in track.reports]
    origins = floor.poses[: len(reports)].origins()
    placed = []
    for node, weight in enumerate(weights.tolist()):
        false: list[int] = []
        if weight < SUSPECT:
            refuted, lengths = found.walls[node]
            false = floor.submaps[node].long_walls[refuted > _REFUTED_SHARE * lengths].tolist()
        placed.append(_placed(reports[node], origins[node].pose, origins[node].z, weight, false))
    return placed


@remembered
def _placed(report: Report, pose: Pose2, z: float, weight: float, false: list[int]) -> PlacedScan:
    if false:
        faces = (face for index, face in enumerate(report.faces) if index not in false)
        report = replace(report, faces=tuple(faces))
    return PlacedScan(report, pose, z, weight)


@remembered
def _all_seen_through(layout: Layout, scans: Ints) -> list[Floats]:
    return [_seen_through(layout, node) for node in scans.tolist()]


def _seen_through(layout: Layout, node: int) -> Floats:
    """For each long wall: how much of it stands in free floor, and its length.

    Nothing counts against a wall that another recording saw too, and a scan that saw a wall
    itself is no witness against it.
    """
    mine, submap = layout.neighbourhood(np.array([node])), layout.submaps[node]
    faces, points, lengths = cut(mine.ends, SPACING)
    heights = np.full(len(points), mine.poses.heights[0])
    near = layout.near(mine, layout.keys[layout.keys != node])
    crossed, confirmed = mine.look_up(points, heights)[0].any(axis=0), np.zeros(len(points), bool)
    accused = layout.neighbourhood(np.append(near, node)).look_up(points, heights)[0].any(axis=0)
    for other in near if np.any(accused & mine.faces.is_long_wall[faces]) else ():
        witness = layout.neighbourhood(np.array([other]))
        saw_it = sightings(mine, witness, TRUE.faces) > 0
        confirmed |= saw_it & (layout.submaps[other].recording != submap.recording)
        if not submap.interval(layout.submaps[other]):
            cameras, lasers = witness.look_up(points, heights)[0] > 0
            # A camera sees over what a laser hits.
            crossed |= (lasers if submap.planar else lasers | cameras) & ~saw_it
    parts = lengths * (crossed & ~confirmed), lengths
    totals = np.array([np.bincount(faces, part, len(mine.ends)) for part in parts], float)
    return totals[:, submap.long_walls]
