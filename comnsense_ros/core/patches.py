"""What the quality check says of one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Patches:
    """Small balls of a frame's points, each with a verdict."""

    positions: NDArray[np.float32]
    """(m, 3) centres in the sensor's frame."""
    verdicts: NDArray[np.uint8]
    """(m,) values of `Verdict`."""
    radius: float = 0.0


Assess = Callable[[NDArray[np.float32]], Patches]
"""Takes (n, 3) or organised (height, width, 3) points in the sensor's frame, NaN for no return."""
