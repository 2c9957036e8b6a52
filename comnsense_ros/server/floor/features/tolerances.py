"""How far a wall's place and a space's area may be off, at 95%."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from comnsense_ros.core.geometry.segments import lengths_of
from comnsense_ros.server.floor.evidence.surfaces import Surface
from comnsense_ros.server.floor.features.edges import Edge

COVERAGE = 1.96  # standard deviations
SHARED_ERROR = 0.008  # m: what no number of sightings averages out
CUPBOARD = 0.12  # m: the standard deviation where a face may as well be furniture
OPEN_EDGE = 0.1  # m, likewise, of a boundary across open floor
HIDDEN_EDGE = 0.3  # m, likewise, of one that nobody saw
UNSEEN_SHAPE = 0.28
"""Where no outline was seen, a space may have another shape: this share of its area is in doubt."""


def face_sigma(surfaces: Sequence[Surface]) -> float:
    """Scans of one walk share much of their pose error, so more of them help only slowly."""
    best = max(surfaces, key=lambda surface: surface.length * surface.weight)
    scans = len({scan for surface in surfaces for scan in surface.scans})
    return math.hypot(SHARED_ERROR, 0.5 * best.sigma / scans**0.25, CUPBOARD * (1 - best.wallness))


def area_tolerance(
    area: float, seen_share: float, edges: Iterable[Edge], surfaces: Sequence[Surface]
) -> float:
    """Each edge sweeps its length times its error, and the edges err each by itself."""
    variance = (UNSEEN_SHAPE * (1 - seen_share) * area) ** 2
    for edge in edges:
        length = float(lengths_of(edge.ends))
        seen = min(float((edge.seen[:, 1] - edge.seen[:, 0]).sum()), length)
        passable = sum(high - low for low, high in edge.passages)
        unseen = (OPEN_EDGE * passable + HIDDEN_EDGE * max(length - seen - passable, 0)) / length
        sigma = face_sigma([surfaces[k] for k in edge.surfaces]) if seen else 0.0
        # A seen stretch holds the whole edge in place.
        variance += length**2 * (sigma**2 + (unseen * (1 - seen / length) ** 2) ** 2)
    return COVERAGE * math.sqrt(variance)
