"""What stands in each strip of an elevation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS
from comnsense_ros.device.extraction.elevations import Elevations

DOOR_HEIGHT = 1.9  # m that every doorway clears
_BODY = (1 << round(DOOR_HEIGHT / LEVEL)) - 1
_BYTE_BITS = np.array([bin(byte).count("1") for byte in range(256)], np.uint8)


@dataclass(frozen=True, eq=False)
class Strips:
    solid: Bools
    open: Bools
    """Seen through, where a person would pass."""
    recessed: Bools
    lintel: Bools
    overlooked: Bools
    low: Floats
    high: Floats


def _bits(masks: Ints) -> Ints:
    counts: Ints = _BYTE_BITS[masks.astype(np.uint32).view(np.uint8)].reshape(-1, 4).sum(axis=1)
    return counts.astype(np.int64)


def _top(masks: Ints) -> Ints:
    """One more than the highest set bit; 0 for none."""
    return np.frexp(masks)[1].astype(np.int64)


def read_strips(elevations: Elevations, planar: bool) -> Strips:
    hit, through, recessed = elevations.hit, elevations.through, elevations.recessed
    if planar:
        # What more beams passed than struck has moved, or is a fringe of something else.
        is_open = elevations.passes > elevations.hits
        solid, nothing = (hit > 0) & ~is_open, np.zeros(len(hit))
        never = np.zeros_like(solid)
        return Strips(solid, is_open, (recessed > 0) & (hit == 0), never, never, nothing, nothing)
    passed, standing = _bits(through & _BODY), _bits(hit & ~through & _BODY)
    is_open = (passed > 4 * standing) | (_bits(hit & through & _BODY) > standing)
    in_recess = ~is_open & (_bits(recessed & _BODY) > 4 * standing)
    top = _top(hit)
    return Strips(
        solid=(hit > 0) & ~is_open & ~in_recess,
        open=is_open,
        recessed=in_recess,
        lintel=(hit > _BODY) & (is_open | in_recess),
        overlooked=(_top(through) > top) | (_top(recessed) > top + 1),
        low=np.where(hit > 0, _top(hit & -hit) - 1, LEVELS) * LEVEL,
        high=top * LEVEL,
    )
