"""Figures that need no labels, only the sensor's returns and path under good poses."""

from __future__ import annotations

import math

import numpy as np
import shapely
from scipy.spatial import KDTree

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.evaluation.scoring.features import Features
from comnsense_ros.evaluation.scoring.lines import SampledFaces
from comnsense_ros.evaluation.scoring.matching import share

POINT_SPACING = 0.1
SUPPORTED = 0.15
COVERED = 0.3
TRIED_TURNS = np.radians(np.arange(-12, 13, 3))
PAIRING_DISTANCES = np.geomspace(2.0, SUPPORTED, 30)


def score_support(plan: Features, truth: Features) -> dict[str, float]:
    if not (returns := truth.where("returns")):
        return {}
    gaps = KDTree(shapely.get_coordinates(returns.shapes)).query(_wall_points(plan))[0]
    path = truth.where("path").merged
    floor = plan.where("room", "hallway", "door").merged.buffer(COVERED)
    return {
        "wall_support": share(int((gaps <= SUPPORTED).sum()), len(gaps)),
        "path_covered": share((path & floor).length, path.length),
    }


def fit_to_returns(plan: Features, truth: Features) -> Features:
    """It moves the plan as a whole to where most of its walls lie on the truth's returns."""
    points, returns = _wall_points(plan), truth.where("returns")
    if not len(points) or not returns:
        return plan
    tree = KDTree(shapely.get_coordinates(returns.shapes))
    fits = [_closest_points(points, tree, Pose2(yaw=turn)) for turn in TRIED_TURNS]
    return plan.moved(max(fits, key=lambda fit: fit[0])[1])


def _closest_points(points: Floats, returns: KDTree, pose: Pose2) -> tuple[int, Pose2]:
    """It runs ICP from a pose, and returns how many points ended paired, and where."""
    for distance in PAIRING_DISTANCES:
        gaps, partners = returns.query(pose.apply(points))
        paired = gaps <= max(distance, gaps.min())
        source, target = points[paired], returns.data[partners[paired]]
        (xx, xy), (yx, yy) = (source - source.mean(axis=0)).T @ (target - target.mean(axis=0))
        turn = Pose2(yaw=math.atan2(xy - yx, xx + yy))
        pose = Pose2(*as_point(target.mean(axis=0) - turn.rotate(source.mean(axis=0))), turn.yaw)
    return int(paired.sum()), pose


def _wall_points(plan: Features) -> Floats:
    faces = shapely.linestrings(SampledFaces(plan.where("wall", status="measured")).ends)
    return shapely.get_coordinates(shapely.segmentize(faces, POINT_SPACING))
