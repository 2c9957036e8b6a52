"""Signs that two sets of sheets are of one building in one frame, though they share no wall."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comnsense_ros.server.alignment.fit import partners, weigh
from comnsense_ros.server.alignment.plane import Points, cross, dot, move
from comnsense_ros.server.alignment.sheet import SAME_STOREY, Laid

FARTHEST = 30.0  # m along which a wall is followed
STOREYS_ALIKE = 0.2  # of the wall length lines up from one storey to another
_LEAST_STACKED = 14.0  # m
_LEAST_IN_LINE = 8.0  # m
_SAME_FLOOR = 0.5  # m, which allows for a laser's height
_PARALLEL = 0.015  # rad
_IN_LINE, _IN_LINE_A_METRE = 0.06, 0.003


def stands_over(mine: Sequence[Laid], others: Sequence[Laid]) -> bool:
    """On another storey nothing can be seen twice, but many walls line up."""
    for one in mine:
        elsewhere = [replace(o, z=one.z) for o in others if abs(o.z - one.z) > 1.5 * SAME_STOREY]
        least = max(_LEAST_STACKED, STOREYS_ALIKE * one.sheet.samples.lengths.sum())
        if weigh([one], elsewhere).agreed >= least:
            return True
    return False


def continues(mine: Sequence[Laid], others: Sequence[Laid]) -> bool:
    """Two walls that face each other, as a hallway's do, both run on in line beyond a gap."""
    for one in mine:
        near = [o for o in partners(one, others, FARTHEST) if abs(o.z - one.z) < _SAME_FLOOR]
        if not near:
            continue
        own, theirs = _walls([one]), _walls(near)
        spans, their_spans = np.diff(own), np.diff(theirs).T
        apart = theirs.mean(axis=1) - own.mean(axis=1)[:, None]
        rows, columns = np.nonzero(
            (np.abs(np.angle(their_spans / spans)) < _PARALLEL) & (np.abs(apart) < FARTHEST)
        )
        along, apart = spans[rows, 0] + their_spans[0, columns], apart[rows, columns]
        off = np.abs(cross(along / np.abs(along), apart))
        in_line = spans[np.unique(rows[off < _IN_LINE + _IN_LINE_A_METRE * np.abs(apart)]), 0]
        lengths = np.abs(in_line)
        cosines = dot((in_line / lengths)[:, None], in_line / lengths)
        if np.any(
            np.minimum((cosines > 0.99) @ lengths, (cosines < -0.99) @ lengths) >= _LEAST_IN_LINE
        ):
            return True
    return False


def _walls(sheets: Sequence[Laid]) -> Points:
    return np.concatenate([move(one.pose, one.sheet.faces[one.sheet.walls]) for one in sheets])
