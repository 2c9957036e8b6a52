"""Pairs of walks with random origins: is the second placed, and is it placed rightly?"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from pathlib import Path

import numpy as np

from benchmarks.crowd.buildings import KINDS, building, kind_of
from benchmarks.crowd.walks import Walked, aligned, cached
from benchmarks.tables import Row
from comnsense_ros.core.geometry import Pose2

SEEDS = range(220, 270)
"""The likelihood's weights were fitted on seeds under 220."""
PAIRS = 1000
PLACED = 0.1  # m
WRONG, WRONG_IF_BENT = 0.3, 1.0  # m


def with_random_origin(walk: Walked, rng: np.random.Generator) -> Walked:
    """Half of them keep their start as the origin, as a phone does."""
    if rng.random() < 0.5:
        return walk
    change = Pose2(*rng.uniform(-15, 15, 2), rng.uniform(-math.pi, math.pi))
    rise = rng.uniform(-2, 2)
    reports = (replace(r, pose=change @ r.pose, floor_z=r.floor_z + rise) for r in walk.reports)
    return replace(walk, reports=tuple(reports), frame=walk.frame @ change.inverse())


def placement_error(first: Walked, second: Walked) -> float | None:
    """The mean distance of the second's scans from where they belong. None if it is kept aside."""
    truly = first.frame.inverse() @ second.frame
    errors = [
        math.dist(scan.pose.apply((0, 0)), (truly @ scan.report.pose).apply((0, 0)))
        for scan in aligned([*first.reports, *second.reports]).scans
        if scan.report.key.recording == second.reports[0].key.recording
    ]
    return float(np.mean(errors)) if errors else None


def pairs(cache: Path | None, seeds: range) -> Iterator[tuple[str, Walked, Walked]]:
    surveys = {seed: cached(cache, f"building_{seed}", partial(building, seed)) for seed in seeds}
    for seed, survey in surveys.items():
        for first, second in permutations(survey.walks, 2):
            if any(space.startswith("room") for space in first.spaces & second.spaces):
                yield f"Share a room: {kind_of(seed)}", first, second
            else:
                yield "Same building, no room in common", first, second
    # The next building is of another kind, and the one after the last kind of the same.
    for step in (len(KINDS), 1, 2 * len(KINDS)):
        name = "of other kinds" if step == 1 else "of the same kind"
        for seed, survey in surveys.items():
            other = surveys[seeds[(seeds.index(seed) + step) % len(seeds)]]
            if other is survey:
                continue
            for first, second in zip(survey.walks, other.walks, strict=True):
                yield f"Different buildings {name}", first, second


def rows(cache: Path | None, seeds: range = SEEDS) -> Iterator[Row]:
    rng = np.random.default_rng(seeds[0])
    errors: dict[str, list[float | None]] = defaultdict(list)
    for name, *walks in islice(pairs(cache, seeds), PAIRS):
        error = placement_error(*(with_random_origin(walk, rng) for walk in walks))
        if error is not None:
            limit = WRONG if walks[1].length else WRONG_IF_BENT
            error = math.inf if error > limit or "Different" in name else error
        errors[name].append(error)
    for name in sorted(errors, reverse=True):
        placed = np.array([error for error in errors[name] if error is not None])
        counts = (
            len(errors[name]),
            np.sum(placed <= PLACED),
            np.sum((placed > PLACED) & np.isfinite(placed)),
            len(errors[name]) - len(placed),
            np.sum(np.isinf(placed)),
        )
        yield (name, *map(str, counts))
