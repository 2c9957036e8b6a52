"""Free space counts against a wall, and against whoever reported it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from comnsense_ros.core.geometry import Floats, Ints
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.alignment.atlas import Atlas
from comnsense_ros.server.alignment.likelihood import sightings
from comnsense_ros.server.alignment.plane import cut
from comnsense_ros.server.alignment.submap import SPACING

# Weight against the share of wall length that is seen through. A liar's other walls still count
# where nobody else has been, unless most of what it says is false.
SHARES, WEIGHTS = (0.06, 0.2, 0.45, 0.6), (1.0, 0.35, 0.35, 0.1)
SUSPECT = 0.85  # the weight below which a scan's refuted walls are left out
_REFUTED_SHARE = 0.15
_DOUBT = 60.0  # m of wall by which a small scan is judged as its recording is


def weighed(atlas: Atlas) -> list[PlacedScan]:
    """A scan's weight falls as it or its recording is seen through.

    Glass and bustle are seen through for everyone, so only what exceeds the usual share counts.
    """
    reports = [report for track in atlas.tracks for report in track.reports]
    nodes = np.concatenate([atlas.nodes(number) for number in sorted(atlas.held)])
    _, names = np.unique([report.key.recording for report in reports], return_inverse=True)
    refutations = [_seen_through(atlas, node, names) for node in nodes.tolist()]
    crossed, whole = np.array([one.sum(axis=1) for one in refutations]).T
    _, recordings = np.unique(names[nodes], return_inverse=True)
    by_recording = np.bincount(recordings, crossed) / (np.bincount(recordings, whole) + 1e-9)
    usual = np.sort(by_recording)[(len(by_recording) - 1) // 2]
    own = by_recording[recordings]
    shares = np.maximum(own, (crossed + _DOUBT * own) / (whole + _DOUBT))
    weights = np.interp(shares - usual, SHARES, WEIGHTS).tolist()
    placed = []
    for node, origin, weight, (refuted, lengths) in zip(
        nodes, atlas.poses[nodes].origins(), weights, refutations, strict=True
    ):
        report = reports[node]
        if weight < SUSPECT:
            false = atlas.submaps[node].long_walls[refuted > _REFUTED_SHARE * lengths]
            faces = (face for index, face in enumerate(report.faces) if index not in false)
            report = replace(report, faces=tuple(faces))
        placed.append(PlacedScan(report, origin.pose, origin.z, weight))
    return placed


def _seen_through(atlas: Atlas, node: int, recordings: Ints) -> Floats:
    """This gives how much of each long wall stands in free floor, and how long it is.

    Nothing counts against a wall that another recording saw too, and a scan that saw a wall
    itself is no witness against it.
    """
    mine, submap = atlas.local_map(np.array([node])), atlas.submaps[node]
    faces, points, lengths = cut(mine.ends, SPACING)
    heights = np.full(len(points), mine.poses.heights[0])
    near = atlas.near(mine, atlas.keys[atlas.keys != node])
    crossed, confirmed = mine.look_up(points, heights)[0].any(axis=0), np.zeros(len(points), bool)
    accused = atlas.local_map(np.append(near, node)).look_up(points, heights)[0].any(axis=0)
    for other in near if np.any(accused & mine.long_walls[faces]) else ():
        witness = atlas.local_map(np.array([other]))
        saw_it = sightings(mine, witness) > 0
        confirmed |= saw_it & (recordings[other] != recordings[node])
        if not submap.is_of_another_visit(atlas.submaps[other]):
            cameras, lasers = witness.look_up(points, heights)[0] > 0
            # A camera sees over what a laser hits.
            crossed |= (lasers if submap.planar else lasers | cameras) & ~saw_it
    parts = lengths * (crossed & ~confirmed), lengths
    totals = np.array([np.bincount(faces, part, len(mine.ends)) for part in parts], float)
    return totals[:, submap.long_walls]
