"""Where the floor was seen to be free, where something stood, and where people walked."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.raster import rasterise
from comnsense_ros.core.geometry.segments import points_along
from comnsense_ros.server.floor.evidence.gathering import MIN_TRUST, Evidence
from comnsense_ros.server.floor.evidence.grid import CELL, Grid

OUTVOTED = 3.0
"""What this many scans saw free, for each one that struck it, has moved."""


@dataclass(frozen=True, eq=False)
class Occupancy:
    grid: Grid
    votes: Floats
    """The weight of the scans that saw each cell free."""
    free: Bools
    """A camera also looks over low obstacles, so a cell can be both free and struck."""
    struck: Bools
    steps: Floats
    """The (n, 2, 2) legs of all trusted traces."""
    walked: Bools
    mapped: Bools
    """A map or a registered cloud shows these cells free, and has no trace."""
    overseen: Bools
    """A sensor that measures heights saw these cells free."""

    @cached_property
    def clear(self) -> Bools:
        """Mark where rays passed through, or over what stands there."""
        return self.free & (~self.struck | self.overseen)


def occupancy_of(evidence: Evidence) -> Occupancy:
    placed = list(zip(evidence.scans, evidence.poses, strict=True))
    free = [[pose.apply(ring) for ring in scan.report.free] for scan, pose in placed]
    traces = [pose.apply(scan.report.trace) for scan, pose in placed]
    segments = [evidence.face_ends.reshape(-1, 2), evidence.opening_ends.reshape(-1, 2)]
    rings = [ring for own in free for ring in own]
    grid = Grid.around(np.concatenate([np.zeros((1, 2)), *segments, *rings, *traces]))
    votes, hits, misses = np.zeros((3, *grid.shape), np.float32)
    mapped = np.zeros(grid.shape, bool)
    legs = [np.empty((0, 2, 2))]
    for index, (scan, pose) in enumerate(placed):
        window, inside = rasterise(free[index], grid.corner, CELL, grid.shape)
        votes[window] += scan.weight * inside
        # Only a ray in the plane of the returns speaks against them.
        misses[window] += scan.weight * scan.report.planar * inside
        low = [face.low < 1.5 for face in scan.report.faces]
        faces = evidence.face_ends[slice(*np.searchsorted(evidence.face_scans, [index, index + 1]))]
        spots = [pose.apply(scan.report.obstacles), points_along(faces[low], CELL / 2)[0]]
        hits[grid.cells(np.concatenate(spots))] += scan.weight
        if scan.weight >= MIN_TRUST:
            mapped[window] |= inside & (len(traces[index]) == 0)
            legs.append(np.stack([traces[index][:-1], traces[index][1:]], axis=1))
    steps = np.concatenate(legs)
    walked = grid.stroke(steps)
    trodden = ndimage.binary_dilation(walked)
    # A report's outline of free floor leaves out small holes, so its own vote is taken back.
    struck = (hits >= MIN_TRUST) & (misses - hits <= OUTVOTED * hits) & ~trodden
    free = (votes >= MIN_TRUST) | trodden
    return Occupancy(grid, votes, free, struck, steps, walked, mapped, votes > misses)
