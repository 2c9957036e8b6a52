"""Counting hits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment
from shapely.geometry.base import BaseGeometry

from comnsense_ros.core.geometry import Floats


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def precision_recall_f1(subject: str, precision: float, recall: float) -> dict[str, float]:
    return {
        f"{subject}_precision": precision,
        f"{subject}_recall": recall,
        f"{subject}_f1": share(2 * precision * recall, precision + recall),
    }


def overlap(first: BaseGeometry, second: BaseGeometry) -> float:
    """This is the intersection over the union."""
    common = first.intersection(second).area
    return share(common, first.area + second.area - common)


def matched_overlaps(found: Sequence[BaseGeometry], true: Sequence[BaseGeometry]) -> Floats:
    """It returns each found shape's overlap with its partner in the best one-to-one pairing."""
    table = np.zeros((len(found), len(true)))
    if table.size:
        for i, j in shapely.STRtree(true).query(list(found)).T:
            table[i, j] = overlap(found[i], true[j])
    rows, columns = linear_sum_assignment(table, maximize=True)
    overlaps = np.zeros(len(found))
    overlaps[rows] = table[rows, columns]
    return overlaps
