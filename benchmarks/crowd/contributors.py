"""Five devices in one frame, of which one is wrong in one of several ways."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.crowd.walks import Surveyed, cached, scored, surveyed
from benchmarks.tables import Row
from comnsense_ros.core.geometry import Pose2, as_point
from comnsense_ros.core.model.report import Face, Report
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.simulation import simulate

BUILDINGS = 3
MADE_UP_WALLS = 3  # a scan
Spoil = Callable[[Sequence[Report], np.random.Generator], list[Report]]


def five_devices(seed: int) -> Surveyed:
    plan = plan_from_grammar(rooms=20, bend=0.7 * (seed % 2), seed=200 + seed)
    return surveyed(simulate(plan, devices=5, overlap=1, seed=seed), f"c{seed}")


def _a_metre(rng: np.random.Generator) -> Pose2:
    bearing = rng.uniform(0, math.tau)
    return Pose2(math.cos(bearing), math.sin(bearing))


def all_off(reports: Sequence[Report], rng: np.random.Generator) -> list[Report]:
    error = _a_metre(rng)
    return [replace(report, pose=error @ report.pose) for report in reports]


def each_off(reports: Sequence[Report], rng: np.random.Generator) -> list[Report]:
    return [replace(report, pose=_a_metre(rng) @ report.pose) for report in reports]


def made_up_walls(reports: Sequence[Report], rng: np.random.Generator) -> list[Report]:
    """Tall, well supported and square to the building, 3 to 6 m long, near where it walked."""

    def walls(report: Report) -> Iterator[Face]:
        axis = max(report.faces, key=lambda face: face.length).direction
        for _ in range(MADE_UP_WALLS):
            middle = report.trace[rng.integers(len(report.trace))] + rng.normal(0, 1, 2)
            half = Pose2(yaw=rng.integers(4) * math.pi / 2).rotate(axis) * rng.uniform(1.5, 3)
            yield Face(as_point(middle - half), as_point(middle + half), 0.1, 2.6, 2000, 0.01)

    return [replace(report, faces=(*report.faces, *walls(report))) for report in reports]


FAULTS: dict[str, Spoil] = {
    "All its poses are off by the same metre": all_off,
    "Each scan is off by a metre of its own": each_off,
    "It adds three made-up walls to each scan": made_up_walls,
}


def rows(cache: Path | None) -> Iterator[Row]:
    """Each device but the anchor is the bad one in turn."""
    surveys = [cached(cache, f"five_{s}", partial(five_devices, s)) for s in range(BUILDINGS)]
    honest = [scored([r for walk in s.walks for r in walk.reports], s.truth) for s in surveys]
    for name, spoil in FAULTS.items():
        rng = np.random.default_rng(0)
        losses = []
        for survey, best in zip(surveys, honest, strict=True):
            for bad in survey.walks[1:]:
                reports = [
                    report
                    for walk in survey.walks
                    for report in (spoil(walk.reports, rng) if walk is bad else walk.reports)
                ]
                score = scored(reports, survey.truth)
                losses.append([best[key] - score[key] for key in ("room_f1", "wall_correctness")])
        mean, worst = np.mean(losses, axis=0), np.max(losses, axis=0)
        yield (
            name,
            str(len(losses)),
            *(f"{x:.3f}" for x in (mean[0], worst[0], mean[1], worst[1])),
        )
