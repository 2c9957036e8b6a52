"""Where the floor was seen to be free, and where people walked."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.server.floor.evidence import Evidence
from comnsense_ros.server.floor.grid import Grid

MIN_TRUST = 0.3  # of a scan's weight, for anything that it alone saw


@dataclass(frozen=True, eq=False)
class Sight:
    grid: Grid
    votes: Floats
    """The weight of the scans that saw each cell free."""
    free: Bools
    steps: Floats
    """(n, 2, 2): the legs of all trusted traces."""
    walked: Bools
    planar: bool
    """Mostly 2D lasers saw this storey, so furniture hides the floor as walls do."""


def survey_sight(evidence: Evidence) -> Sight:
    grid = Grid.around(evidence)
    votes = np.zeros(grid.shape, np.float32)
    legs = [np.empty((0, 2, 2))]
    for scan, rings, trace in zip(evidence.scans, evidence.free, evidence.traces, strict=True):
        grid.add_area(votes, rings, scan.weight)
        if scan.weight >= MIN_TRUST:
            legs.append(np.stack([trace[:-1], trace[1:]], axis=1))
    steps = np.concatenate(legs)
    planar = 2 * sum(scan.report.planar for scan in evidence.scans) > len(evidence.scans)
    return Sight(grid, votes, votes >= MIN_TRUST, steps, grid.stroke(steps), planar)
