"""Figures for walls and doors."""

from __future__ import annotations

import math

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from comnsense_ros.core.geometry import Floats, left_of
from comnsense_ros.core.geometry.segments import ranks
from comnsense_ros.evaluation.building.shapes import segments_in
from comnsense_ros.evaluation.scoring.features import Features
from comnsense_ros.evaluation.scoring.matching import precision_recall_f1, share

SAMPLE_SPACING = 0.05
ON_THE_WALL = 0.1
NEAR_THE_WALL = 0.2
LONG_WALL = 1.0
MAX_SKEW = math.radians(10)
THICKEST_WALL = 1.0
DOOR_OFFSET = 0.4
DOOR_WIDTH_ERROR = 0.35


class SampledFaces:
    """Wall faces, with points spread evenly along each."""

    def __init__(self, walls: Features) -> None:
        faces = [
            line.ends + side * line.normal * min(wall.thickness, THICKEST_WALL) / 2
            for wall in walls
            for line in segments_in(wall.shape)
            for side in ((-1, 1) if wall.thickness else (0,))
        ]
        self.ends = np.reshape(faces, (-1, 2, 2))
        spans = self.ends[:, 1] - self.ends[:, 0]
        lengths = np.linalg.norm(spans, axis=1)
        self.directions = spans / lengths[:, None]
        self.counts = np.maximum(np.rint(lengths / SAMPLE_SPACING), 1).astype(int)
        self.owners, rank = ranks(self.counts)
        along = (rank + 0.5) / self.counts[self.owners]
        self.samples = self.ends[self.owners, 0] + spans[self.owners] * along[:, None]

    def distances_to(self, other: SampledFaces) -> Floats:
        """They run from each sample to the nearest parallel face, or are inf if none is near."""
        distances = np.full(len(self.samples), np.inf)
        if not len(self.ends) or not len(other.ends):
            return distances
        points = np.asarray(shapely.points(self.samples))
        lines = np.asarray(shapely.linestrings(other.ends))
        sample, face = shapely.STRtree(lines).query(points, "dwithin", NEAR_THE_WALL)
        skew = (self.directions[self.owners[sample]] * left_of(other.directions[face])).sum(axis=1)
        sample, face = (each[np.abs(skew) <= math.sin(MAX_SKEW)] for each in (sample, face))
        np.minimum.at(distances, sample, shapely.distance(points[sample], lines[face]))
        return distances


def score_walls(plan: Features, truth: Features) -> dict[str, float]:
    required = SampledFaces(truth.where("wall", entered=True))
    if not len(required.ends):
        return {}
    drawn = SampledFaces(plan.where("wall", status="measured"))
    real = SampledFaces(truth.where("wall", "door"))
    errors = required.distances_to(drawn)
    near = errors <= NEAR_THE_WALL
    found = np.bincount(required.owners, near) >= required.counts / 2
    long = required.counts * SAMPLE_SPACING >= LONG_WALL
    # Counted from both sides, so that a face drawn twice earns its length once.
    pairs = ((drawn, real), (real, drawn))
    correct = min(int((one.distances_to(other) <= ON_THE_WALL).sum()) for one, other in pairs)
    figures = {
        "wall_recall": share(int(found[long].sum()), int(long.sum())),
        "wall_completeness": float(np.mean(errors <= ON_THE_WALL)),
        "wall_correctness": share(correct, len(drawn.samples)),
        "wall_error_m": float(errors[near].mean()) if near.any() else NEAR_THE_WALL,
    }
    if clear := truth.where("clear"):
        figures["false_wall_m"] = (plan.where("wall").merged & clear.merged).length
    return figures


def score_doors(plan: Features, truth: Features) -> dict[str, float]:
    real, drawn = truth.where("door"), plan.where("door", status="measured")
    required = np.array([bool(door.marks.get("entered")) for door in real])
    if not required.any():
        return {}
    differences = _door_table(drawn)[:, None] - _door_table(real)
    same = (np.linalg.norm(differences[..., :2], axis=2) <= DOOR_OFFSET) & (
        np.abs(differences[..., 2]) <= DOOR_WIDTH_ERROR
    )
    rows, columns = linear_sum_assignment(same, maximize=True)
    hit = columns[same[rows, columns]]
    recall = float(required[hit].sum() / required.sum())
    return precision_recall_f1("door", share(len(hit), len(drawn)), recall)


def _door_table(doors: Features) -> Floats:
    """Each row holds a door's centre and width."""
    return np.reshape([(*door.centroid.coords[0], door.length) for door in doors.shapes], (-1, 3))
