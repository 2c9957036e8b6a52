"""What the page shows, as JSON values. Shapes are SVG path data in metres, turned upright."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from comnsense_ros.core.geometry import Floats, Pose2
from comnsense_ros.core.model.grammar import Grammar
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Door, Level, Space, Wall
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.export.bodies import bodies_of, rings_of
from comnsense_ros.export.door_symbols import door_symbols
from comnsense_ros.export.drawing.labels import labels_of
from comnsense_ros.export.drawing.svg import path_data
from comnsense_ros.export.grammar_picture import followers_text
from comnsense_ros.export.measures import corners_of, doors_by_space, name_of, upright_turn
from comnsense_ros.export.report.facts import facts_of, quality_of

Json = dict[str, Any]
LABEL_SIZE = 0.42


def report_data(outcome: Outcome) -> Json:
    plan = outcome.plan
    survey = _Survey(outcome)
    return {
        "frame": plan.frame_id,
        "turn": math.degrees(survey.view.yaw),
        "bounds": survey.bounds(),
        "levels": [survey.level(level) for level in plan.levels or (Level(0, 0.0),)],
        "steps": [f"{s.report.device}, scan {s.report.key.scan + 1}" for s in outcome.scans],
        "devices": _devices(outcome),
        "aside": list(outcome.aside.items()),
        "rules": _rules(plan.grammar) if plan.grammar else [],
    }


class _Survey:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.steps = {scan.report.key: step for step, scan in enumerate(outcome.scans, 1)}
        self.guesses = {hypothesis.key: hypothesis.walls for hypothesis in outcome.hypotheses}
        self.names = {scan.report.key.recording: scan.report.device for scan in outcome.scans}
        self.names.update(outcome.plan.contributors)
        corners = [corners_of(level) for level in outcome.plan.levels]
        corners += [scan.pose.apply(scan.report.trace.reshape(-1, 2)) for scan in outcome.scans]
        corners += [
            shapely.get_coordinates([query.area for query in level.queries])
            for level in outcome.plan.levels
        ]
        self.corners = np.concatenate([np.empty((0, 2)), *corners])
        # Browsers draw in single precision, so the page's origin is on the building.
        origin = Pose2(*self.corners[0]) if len(self.corners) else Pose2()
        self.view = upright_turn(outcome.plan) @ origin.inverse()

    def bounds(self) -> list[float]:
        corners = self.view.apply(self.corners) * (1, -1) if len(self.corners) else np.zeros((1, 2))
        return [*(corners.min(axis=0) - 1).tolist(), *(corners.max(axis=0) + 1).tolist()]

    def level(self, level: Level) -> Json:
        keys = set(level.scans)
        only = len(self.outcome.plan.levels) <= 1
        scans = [scan for scan in self.outcome.scans if only or scan.report.key in keys]
        return {
            "index": level.index,
            "features": list(self._features(level)),
            "scans": [self._scan(scan) for scan in scans],
            "queries": [
                {
                    "rank": query.rank,
                    "reason": query.reason,
                    "path": self._path(rings_of(query.area), closed=True),
                    "at": self._point(query.stand),
                    "stand": "x {:.1f} m, y {:.1f} m".format(*query.stand),
                }
                for query in sorted(level.queries, key=lambda query: query.rank)
            ],
        }

    def _features(self, level: Level) -> Iterator[Json]:
        bodies = bodies_of(level)
        doors = doors_by_space(level)
        symbols = door_symbols(level, bodies.doors)
        labels = labels_of(level, symbols, LABEL_SIZE, -self.view.yaw)
        for space, lines in zip(level.spaces, labels, strict=True):
            label = [
                [line.text, *self._point(line.at), round(line.size, 3), self._angle(line.angle)]
                for line in lines
            ]
            feature = self._feature(space, space.kind, rings_of(space.outline), doors[space.id])
            yield feature | {"label": label, "area": round(space.outline.area, 2)}
        for wall, body in zip(level.walls, bodies.walls, strict=True):
            yield self._feature(wall, "wall", [body], []) | {
                "line": self._path([wall.ends]),
                "oneFace": wall.thickness == 0,
                "quality": quality_of(wall),
            }
        for door, body, symbol in zip(level.doors, bodies.doors, symbols, strict=True):
            yield self._feature(door, "door", [body], []) | {
                "line": self._path([door.ends]),
                "symbol": self._path(symbol),
            }

    def _feature(
        self, feature: Space | Wall | Door, kind: str, rings: list[Floats], doors: list[Door]
    ) -> Json:
        steps = [self.steps[key] for key in feature.seen_by if key in self.steps]
        measured = feature.status == "measured"
        return {
            "name": name_of(feature.id),
            "kind": kind,
            "status": feature.status,
            "path": self._path(rings, closed=True),
            "step": min(steps if measured else [], default=len(self.outcome.scans)),
            "facts": facts_of(feature, doors, self.names),
        }

    def _scan(self, scan: PlacedScan) -> Json:
        report = scan.report
        device = scan.pose @ report.pose.inverse()
        guessed = self.guesses.get(report.key, np.empty((0, 2, 2)))
        return {
            "step": self.steps[report.key],
            "device": report.device,
            "trace": self._path([scan.pose.apply(report.trace.reshape(-1, 2))]),
            "free": self._path(map(scan.pose.apply, report.free), closed=True),
            "hypothesis": self._path(device.apply(guessed.reshape(-1, 2, 2))),
        }

    def _path(self, lines: Iterable[Floats], closed: bool = False) -> str:
        return path_data(map(self.view.apply, lines), closed)

    def _point(self, point: ArrayLike) -> list[float]:
        return [round(float(value), 2) for value in self.view.apply(point) * (1, -1)]

    def _angle(self, angle: float) -> float:
        return round(-math.degrees(angle + self.view.yaw), 1)


def _devices(outcome: Outcome) -> list[Json]:
    """Those of earlier runs have scans but no figures."""
    scans = Counter(scan.report.device for scan in outcome.scans)
    rows = [asdict(device) | {"scans": scans[device.name]} for device in outcome.devices]
    present = {device.name for device in outcome.devices}
    return rows + [{"name": name, "scans": scans[name]} for name in scans if name not in present]


def _rules(grammar: Grammar) -> list[Json]:
    total = math.fsum(rule.prior for rule in grammar.rules) or 1.0
    return [
        asdict(rule) | {"prior": rule.prior / total, "followers": followers_text(grammar, rule)}
        for rule in sorted(grammar.rules, key=lambda rule: -rule.prior)
    ]
