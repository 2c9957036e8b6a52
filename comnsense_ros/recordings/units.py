"""Telling metres from millimetres, whatever a message's label says."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from comnsense_ros.core.errors import RecordingError

_LONGEST_NEAR_METRES = 40.0
_SHORTEST_NEAR_MILLIMETRES = 100.0
_SAMPLES = 500
_FEWEST_RETURNS = 10


def unit_of(ranges: NDArray[Any]) -> float | None:
    """Metres a unit, judged by the nearer returns; None if this reading has too few to tell."""
    sample = ranges.ravel()[:: ranges.size // _SAMPLES | 1]
    returns = np.sort(sample[np.isfinite(sample) & (sample > 0)])
    if len(returns) < _FEWEST_RETURNS:
        return None
    near = float(returns[len(returns) // 10])
    if ranges.dtype.kind == "u":
        if returns[-1] < _LONGEST_NEAR_METRES:
            raise RecordingError(
                f"its 16-bit depths reach only {returns[-1]}, so they are not millimetres; "
                "give --depth-scale"
            )
        return 0.001
    if near <= _LONGEST_NEAR_METRES:
        return 1.0
    if near == returns[-1]:
        return None
    if near >= _SHORTEST_NEAR_MILLIMETRES:
        return 0.001
    raise RecordingError(
        f"its nearest depths are about {near:.0f}, too far for metres and too near for "
        "millimetres; give --depth-scale"
    )
