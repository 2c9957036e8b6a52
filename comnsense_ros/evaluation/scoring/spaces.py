"""Figures for rooms and hallways."""

from __future__ import annotations

import shapely
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats
from comnsense_ros.evaluation.scoring.features import Features
from comnsense_ros.evaluation.scoring.matching import (
    matched_overlaps,
    overlap,
    precision_recall_f1,
    share,
)

SAME_ROOM = 0.5
GLIMPSED_SHARE = 0.25
"""A space is clipped to the labels if they cover this much of it, and else counts whole."""
SPACES = ("room", "hallway")


def score_rooms(plan: Features, truth: Features, observed_only: bool) -> dict[str, float]:
    required = truth.where("room", entered=True, either=False)
    if not required:
        return {}
    excused = truth.where(*SPACES, entered=False).merged | truth.where("room", either=True).merged
    rooms, hallways = (plan.where(kind, status="measured").shapes for kind in SPACES)
    if observed_only:
        seen = truth.where(*SPACES).merged
        rooms, hallways = (
            [space & seen if _lies_in(space, seen) else space for space in spaces]
            for spaces in (rooms, hallways)
        )
    overlaps = matched_overlaps(rooms, required.shapes)
    hits, wrong = _hits_and_strays(rooms, overlaps, excused)
    figures = {
        "rooms": len(required),
        **precision_recall_f1("room", share(hits, hits + wrong), hits / len(required)),
        "room_iou": float(overlaps.sum()) / len(required),
    }
    if walked := truth.where("hallway", entered=True):
        figures["hallway_iou"] = overlap(shapely.union_all(hallways) - excused, walked.merged)
    return figures


def score_spaces(plan: Features, truth: Features) -> dict[str, float]:
    """It scores against labels that do not tell rooms from hallways, and cover only seen floor."""
    required = truth.where("space", entered=True)
    if not required:
        return {}
    labelled, excused = truth.where("space").merged, truth.where("space", entered=False).merged
    spaces = [
        clipped if (clipped := space & labelled).area > GLIMPSED_SHARE * space.area else space
        for space in plan.where(*SPACES).shapes
    ]
    overlaps = matched_overlaps(spaces, required.shapes)
    hits, wrong = _hits_and_strays(spaces, overlaps, excused)
    figures = precision_recall_f1("space", share(hits, hits + wrong), hits / len(required))
    return {"spaces": len(required), **figures, "space_iou": float(overlaps.sum()) / len(required)}


def score_completion(plan: Features, truth: Features) -> dict[str, float]:
    """It scores the rooms on a walked hallway that nobody entered."""
    skipped = truth.where("room", entered=False, on_hallway=True)
    if not skipped:
        return {}
    inferred = plan.where("room", status="inferred").shapes
    measured = plan.where("room", status="measured").shapes
    behind_closed_doors = truth.where(*SPACES, sealed=True).merged
    glimpsed = [room for room in measured if not _lies_in(room, behind_closed_doors)]
    real = matched_overlaps(inferred, truth.where(*SPACES).shapes) >= SAME_ROOM
    held = matched_overlaps(inferred + glimpsed, skipped.shapes) >= SAME_ROOM
    return {
        "skipped_rooms": len(skipped),
        "inferred_precision": share(int(real.sum()), len(inferred)),
        "inferred_recall": int(held.sum()) / len(skipped),
        "false_measured": len(measured) - len(glimpsed),
    }


def _hits_and_strays(
    spaces: list[BaseGeometry], overlaps: Floats, excused: BaseGeometry
) -> tuple[int, int]:
    missed = [space for space, value in zip(spaces, overlaps, strict=True) if value < SAME_ROOM]
    return len(spaces) - len(missed), sum(not _lies_in(space, excused) for space in missed)


def _lies_in(space: BaseGeometry, area: BaseGeometry) -> bool:
    return bool((space & area).area > space.area / 2)
