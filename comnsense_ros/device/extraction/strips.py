"""What stands in each strip of an elevation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats, Ints
from comnsense_ros.device.extraction.columns import LEVEL, LEVELS
from comnsense_ros.device.extraction.elevations import Elevations

DOOR_HEIGHT = 1.9  # m that every doorway clears
_BODY = (1 << round(DOOR_HEIGHT / LEVEL)) - 1
_BYTE_BITS = np.array([byte.bit_count() for byte in range(256)], np.uint8)
_HALF_BITS = np.add.outer(_BYTE_BITS, _BYTE_BITS).ravel()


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
    head: Floats
    """The height of a lintel's lower edge, or NaN if that was not seen."""
    ceiling: float | None = None


def count_levels(masks: Ints) -> Ints:
    halves = _HALF_BITS[masks & 0xFFFF] + _HALF_BITS[masks >> 16 & 0xFFFF]
    return np.asarray(halves, np.int64)


def top_level(masks: Ints) -> Ints:
    """One more than the highest set bit; 0 for none."""
    return np.frexp(masks)[1].astype(np.int64)


def read_strips(elevations: Elevations, planar: bool, ceiling: float | None = None) -> Strips:
    hit, through, recessed = elevations.hit, elevations.through, elevations.recessed
    if planar:
        # What more beams passed than struck has moved, or is a fringe of something else.
        is_open = elevations.passes > elevations.hits
        solid, nothing = (hit > 0) & ~is_open, np.zeros(len(hit))
        never = np.zeros_like(solid)
        in_recess = (recessed > 0) & (hit == 0)
        return Strips(solid, is_open, in_recess, never, never, nothing, nothing, nothing + np.nan)
    passed, standing = count_levels(through & _BODY), count_levels(hit & ~through & _BODY)
    is_open = (passed > 4 * standing) | (count_levels(hit & through & _BODY) > standing)
    in_recess = ~is_open & (count_levels(recessed & _BODY) > 4 * standing)
    top = top_level(hit)
    over = hit & ~_BODY
    lowest_over = over & -over
    has_edge = ((through | recessed) & (lowest_over >> 1 | lowest_over >> 2)) > 0
    return Strips(
        solid=(hit > 0) & ~is_open & ~in_recess,
        open=is_open,
        recessed=in_recess,
        lintel=(hit > _BODY) & (is_open | in_recess),
        overlooked=(top_level(through) > top) | (top_level(recessed) > top + 1),
        low=np.where(hit > 0, top_level(hit & -hit) - 1, LEVELS) * LEVEL,
        high=top * LEVEL,
        head=np.where(has_edge, (top_level(lowest_over) - 0.75) * LEVEL, np.nan),
        ceiling=ceiling,
    )
