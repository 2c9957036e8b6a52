"""One building's evidence and prior, as the steps of the layout read them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import ndimage

from comnsense_ros.core.geometry import Floats
from comnsense_ros.core.geometry.segments import ends_of
from comnsense_ros.core.model.evidence import EvidenceMap, Patch, is_tall
from comnsense_ros.core.model.report import Face
from comnsense_ros.server.layout.prior import Label, predict

POSE_ERROR = 0.015  # m: the standard deviation of a scan's place
SCREEN = 0.25  # m round a face, as far as the prior draws its wall


class Scene:
    def __init__(self, evidence: EvidenceMap, patch: Patch) -> None:
        self.patch, self.grid, sightings = patch, patch.grid, evidence.sightings
        seen = [
            (face, one.scan, is_tall(face, one.scan.report.ceiling_height))
            for one in sightings
            for face in one.faces
        ]
        screens = ends_of(face for face, _, tall in seen if face.overlooked and not tall)
        seen = [(face, scan, tall) for face, scan, tall in seen if tall or not face.overlooked]
        self.prior = _without_screens(predict(patch), patch, screens, ends_of(x[0] for x in seen))
        self.floor = self.prior[Label.ROOM] + self.prior[Label.HALLWAY]
        self.boundary = self.prior[Label.WALL] + self.prior[Label.DOORWAY]
        # A lintel is the wall's face above a door.
        lintels = ((x, one.scan) for one in sightings for x in one.openings if x.lintel)
        seen += [(Face(x.start, x.end, 0.0, 0.0, 0, POSE_ERROR), scan, True) for x, scan in lintels]
        self.is_lintel = np.array([not face.support for face, _, _ in seen], bool)
        self.faces = [face for face, _, _ in seen]
        """Those that may be walls: the sensor saw past the top of none."""
        self.face_keys = [scan.report.key for _, scan, _ in seen]
        self.face_ends = ends_of(self.faces)
        self.is_tall = np.array([tall for _, _, tall in seen], bool)
        self.face_sigmas = np.hypot([face.sigma for face in self.faces], POSE_ERROR)
        self.face_weights = np.array([scan.weight * face.quality + 1e-3 for face, scan, _ in seen])
        self.openings = [(x, one.scan.report.key) for one in sightings for x in one.openings]
        self.steps = np.concatenate([one.steps for one in sightings])

    def sample(self, raster: Floats, points: Floats) -> Floats:
        """Interpolate a raster at (..., 2) points."""
        at = ((points - self.grid.corner) / self.grid.cell - 0.5).reshape(-1, 2)
        values: Floats = ndimage.map_coordinates(raster, at.T[::-1], order=1, prefilter=False)
        return values.reshape(points.shape[:-1])

    @cached_property
    def seen(self) -> Floats:
        return np.asarray(np.maximum(self.patch.free, self.patch.struck), np.float32)


def _without_screens(prior: Floats, patch: Patch, screens: Floats, walls: Floats) -> Floats:
    """What a sensor saw over is no wall, whatever the prior makes of it."""
    grid = patch.grid
    is_screen = grid.grown(grid.stroke(screens), SCREEN) & patch.seen_through
    is_screen &= ~grid.grown(grid.stroke(walls), 2 * SCREEN)
    prior[Label.ROOM, is_screen] += prior[Label.WALL, is_screen]
    prior[Label.WALL, is_screen] = 0
    return prior
