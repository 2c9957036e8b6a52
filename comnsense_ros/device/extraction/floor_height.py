"""Finding the floor under a scan."""

from __future__ import annotations

import numpy as np

from comnsense_ros.device.extraction.samples import Samples

BIN = 0.05  # m
SAMPLES = 5000
CARRYING_HEIGHTS = (0.05, 12.0)  # m of a sensor above its floor, from a vacuum cleaner to a drone
IN_HAND = 2.4  # m at most
FURNITURE = 1.3  # m from the surface that is seen most down to the floor, at most
STEADY = 0.35  # m by which that height changes from scan to scan; a desk is higher


def floor_height(samples: Samples, carried_at: float | None) -> float:
    """The floor's z, given how high above it the sensor was in the scan before."""
    sensor = float(np.median(samples.sensors[:, 2]))
    heights = samples.facing(1, 0.9)[:, 2]
    drops = sensor - heights[:: len(heights) // SAMPLES + 1]
    drops = drops[(drops > CARRYING_HEIGHTS[0]) & (drops < CARRYING_HEIGHTS[1])]
    counts = np.convolve(np.bincount((drops / BIN).astype(np.intp), minlength=3), [1, 1, 1], "same")
    levels = (np.arange(len(counts)) + 0.5) * BIN
    strong = counts >= max(20, 0.15 * counts.max())
    # What lies far below the desks is another storey, seen over a railing or down the stairs.
    strong &= levels < max(IN_HAND, levels[counts.argmax()] + FURNITURE)
    steady = np.zeros_like(strong)
    if carried_at is not None:
        strong &= levels > carried_at - STEADY
        steady = strong & (levels < carried_at + STEADY)
    if strong.any():
        drop = levels[np.argmax(counts * steady)] if steady.any() else levels[strong].max()
        return sensor - float(np.median(drops[np.abs(drops - drop) < 3 * BIN]))
    if carried_at is not None:
        return sensor - carried_at
    heights = samples.points[~np.isnan(samples.points[:, 2]), 2]
    lowest = float(np.percentile(heights, 0.5)) if len(heights) else sensor
    return float(np.clip(lowest, sensor - IN_HAND, sensor))
