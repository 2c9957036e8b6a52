"""The grammar and the reference lines that hold round a trace, in its device's frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, moved
from comnsense_ros.core.geometry.segments import ends_of, points_along, relative
from comnsense_ros.core.model.grammar import Building, Guidance, ReferenceLine
from comnsense_ros.core.model.report import Report, wall_height
from comnsense_ros.core.model.trace import Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import parse_start_poses
from comnsense_ros.grammar.hallway_sides import HALLWAY, STEP, hallway_sides, widths_along
from comnsense_ros.grammar.learning import learn_grammar
from comnsense_ros.server.hypotheses.stages import MAX_RECORDINGS, REACH

SCANS_REMEMBERED = 8
COVERED = 0.9  # share of a trace that must lie in known rows or their hallways


def _path(points: Floats) -> Floats:
    return points_along(np.stack([points[:-1], points[1:]], axis=1), STEP)[0]


def _covering(lines: Sequence[ReferenceLine], path: Floats) -> tuple[ReferenceLine, ...]:
    """The lines near a path, or none if it leaves what they describe."""
    along, behind = relative(ends_of(lines), path)
    sizes = np.reshape([(line.length, line.depth) for line in lines], (-1, 2))
    lengths, depths = sizes[:, :1], sizes[:, 1:]
    beyond = np.maximum(-along, along - lengths)
    in_row = (beyond < 1) & (behind > -HALLWAY) & (behind < depths + 1)
    is_near = ((beyond < REACH) & (behind > -REACH) & (behind < depths + 1)).any(axis=1)
    if not len(path) or in_row.any(axis=0).mean() < COVERED:
        return ()
    return tuple(line for line, near in zip(lines, is_near, strict=True) if near)


class Guide:
    """A recording's reference lines: the building file's, or those of its last reports.

    So an answer needs no plan, and a replay's depends on neither timing nor other devices.
    """

    def __init__(self, building: Building, settings: Settings) -> None:
        self._building, self._settings = building, settings.grammar
        self._starts = parse_start_poses(settings.alignment.start_poses)
        self._reports: dict[str, deque[Report]] = {}

    def learn(self, report: Report) -> None:
        if not len(report.trace):
            return
        recording = report.key.recording
        earlier = self._reports.pop(recording, ())
        kept = (one for one in earlier if one.key < report.key and _same_floor(one, report))
        self._reports[recording] = deque([*kept, report], SCANS_REMEMBERED)
        if len(self._reports) > MAX_RECORDINGS:
            del self._reports[next(iter(self._reports))]

    def building_round(self, trace: Trace, device: str, plan: Guidance | None = None) -> Building:
        """The grammar and the lines near a trace, with those of `plan` for a placed device."""
        path = _path(trace.points)
        if self._settings.enabled:
            for building in self._candidates(trace, device, plan, path):
                if lines := _covering(building.reference_lines, path):
                    return Building(building.grammar, lines)
        return Building(self._building.grammar)

    def _candidates(
        self, trace: Trace, device: str, plan: Guidance | None, path: Floats
    ) -> Iterator[Building]:
        recording = trace.key.recording
        if plan and (placed := plan.placements.get(recording)):
            yield _seen_from(placed.pose, plan.building, placed.level)
        start = self._starts.get(recording) or self._starts.get(device) or (0.0, 0.0, 0.0)
        for level in sorted({line.level for line in self._building.reference_lines}):
            yield _seen_from(Pose2(*start[:3]), self._building, level)
        if reports := [one for one in self._reports.get(recording, ()) if one.key < trace.key]:
            walls = np.concatenate([one.pose.apply(_walls(one)) for one in reports])
            walked = np.concatenate([path, *(one.pose.apply(_path(one.trace)) for one in reports)])
            lines, grammar = hallway_sides(walls, walked), self._building.grammar
            if self._settings.learn:
                grammar = learn_grammar(list(map(widths_along, lines)), grammar) or grammar
            yield Building(grammar, tuple(lines))


def _same_floor(a: Report, b: Report) -> bool:
    return (a.epoch, a.frame_id) == (b.epoch, b.frame_id) and abs(a.floor_z - b.floor_z) < 1


def _walls(report: Report) -> Floats:
    tall = wall_height(report.ceiling_height)
    return ends_of(face for face in report.faces if face.high >= tall or not face.overlooked)


def _seen_from(pose: Pose2, building: Building, level: int) -> Building:
    lines = (moved(one, pose.inverse()) for one in building.reference_lines if one.level == level)
    return Building(building.grammar, tuple(lines))
