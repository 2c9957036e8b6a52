"""A plan compared with the true one. docs/simulation.md defines the figures."""

from __future__ import annotations

import shapely

from comnsense_ros.core.errors import StorageError
from comnsense_ros.core.model.plan import Plan
from comnsense_ros.evaluation.scoring.features import Features, Truth, features_of_plan
from comnsense_ros.evaluation.scoring.lines import score_doors, score_walls
from comnsense_ros.evaluation.scoring.spaces import score_completion, score_rooms, score_spaces
from comnsense_ros.evaluation.scoring.support import fit_to_returns, score_support

__all__ = ["Truth", "score_plan"]

TOLERATED_OVERLAP = 0.25
"""Two spaces may share this many square metres."""


def score_plan(plan: Plan, truth: Truth) -> dict[str, float]:
    """It returns every figure that the truth has the features for, pooled over the storeys."""
    found, true = features_of_plan(plan), truth.features
    if found.levels - true.levels:
        raise StorageError(
            f"the plan has levels {sorted(found.levels)} and the truth {sorted(true.levels)}; "
            "check that both are of one building"
        )
    if truth.own_frame:
        found = fit_to_returns(found, true)
    pitch = 2 * max(found.reach, true.reach) + 10
    found, true = found.side_by_side(pitch), true.side_by_side(pitch)
    _refuse_overlaps(found.where("room", "hallway"))
    figures = {
        **score_rooms(found, true, truth.observed_only),
        **score_spaces(found, true),
        **score_walls(found, true),
        **score_support(found, true),
        **score_doors(found, true),
        **score_completion(found, true),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def _refuse_overlaps(spaces: Features) -> None:
    if not spaces:
        return
    for i, j in shapely.STRtree(spaces.shapes).query(spaces.shapes, "intersects").T:
        first, second = spaces.items[i], spaces.items[j]
        if i < j and first.shape.intersection(second.shape).area > TOLERATED_OVERLAP:
            names = f"{first.marks['id']} and {second.marks['id']}"
            raise StorageError(f"{names} overlap, so the plan gets no score; mend one of them")
