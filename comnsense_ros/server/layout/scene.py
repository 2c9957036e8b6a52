"""One building's evidence and prior, as the steps of the layout read them."""

from __future__ import annotations

from functools import cached_property
from itertools import compress

import numpy as np

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.model.evidence import EvidenceMap, Patch
from comnsense_ros.core.model.report import Face
from comnsense_ros.server.layout.prior import Label, predict

POSE_ERROR = 0.015  # m: the standard deviation of a scan's place
SCREEN = 0.25  # m round a face, as far as the prior draws its wall
_LINTEL = Face((0.0, 0.0), (0.0, 0.0), 0.0, 0.0, 0, POSE_ERROR)


class Scene:
    def __init__(self, evidence: EvidenceMap, patch: Patch) -> None:
        self.patch, self.grid, sightings = patch, patch.grid, evidence.sightings
        scans = [one.scan for one in sightings]
        returns, faces = evidence.returns, [face for scan in scans for face in scan.report.faces]
        is_screen = returns.is_furniture
        screens, walls = returns.ends[is_screen], returns.ends[~is_screen]
        self.prior = _without_screens(predict(patch), patch, screens, walls)
        self.floor = self.prior[Label.ROOM] + self.prior[Label.HALLWAY]
        self.boundary = self.prior[Label.WALL] + self.prior[Label.DOORWAY]
        self.openings = [(x, scan.report.key) for scan in scans for x in scan.report.openings]
        """In their scans' frames. `opening_ends` has their places in the scene."""
        self.opening_ends = np.concatenate([one.opening_ends for one in sightings])
        # A lintel is the wall's face above a door.
        has_lintel = np.array([one.lintel for one, _ in self.openings], bool)
        lintels = np.arange(len(scans)).repeat([len(x.report.openings) for x in scans])[has_lintel]
        owners = np.append(returns.owners[~is_screen], lintels)
        self.faces = [*compress(faces, (~is_screen).tolist()), *[_LINTEL] * len(lintels)]
        """The faces that may be walls, as the sensor did not see past their tops."""
        self.face_ends = np.concatenate([walls, self.opening_ends[has_lintel]])
        self.face_keys = [scans[k].report.key for k in owners.tolist()]
        self.is_lintel = np.arange(len(owners)) >= len(walls)
        self.is_tall = self.is_lintel.copy()
        self.is_tall[: len(walls)] = np.concatenate([one.is_tall for one in sightings])[~is_screen]
        self.face_sigmas = np.hypot([face.sigma for face in self.faces], POSE_ERROR)
        weights = np.array([scan.weight for scan in scans])[owners]
        self.face_weights = weights * [face.quality for face in self.faces] + 1e-3
        self.steps = np.concatenate([one.steps for one in sightings])

    @cached_property
    def seen(self) -> Floats:
        return np.asarray(np.maximum(self.patch.free, self.patch.struck), np.float32)


def _without_screens(prior: Floats, patch: Patch, screens: Floats, walls: Floats) -> Floats:
    """The prior without the walls that it draws on furniture which a sensor saw over."""
    grid = patch.grid
    is_screen = grid.grown(grid.stroke(screens), SCREEN) & patch.seen_through
    is_screen &= ~grid.grown(grid.stroke(walls), 2 * SCREEN)
    prior[Label.ROOM, is_screen] += prior[Label.WALL, is_screen]
    prior[Label.WALL, is_screen] = 0
    return prior
