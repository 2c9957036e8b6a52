"""Which query a robot that explores by itself should drive to."""

from __future__ import annotations

import math
from collections.abc import Sequence

import shapely

from comnsense_ros.core.geometry import Point
from comnsense_ros.core.model.plan import Level, Query
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey

ARRIVED = 0.5  # m
HALTED = 2.0  # m from its goal, a robot that stands for a whole scan has come as near as it can
FOR_PEOPLE = ("open_door", "link")


class GoalChooser:
    """A query may outlast its visit, as one for glass does. So no place is a goal twice."""

    def __init__(self) -> None:
        self._sent: set[Point] = set()
        self._visited: list[Point] = []
        self._known: set[ScanKey] = set()

    def choose(self, level: Level, scans: Sequence[PlacedScan]) -> Query | None:
        fresh = {*level.scans} - self._known
        self._known |= fresh
        for scan in (one for one in scans if one.report.key in fresh and len(one.report.trace)):
            trace = scan.pose.apply(scan.report.trace)
            path = shapely.LineString([trace[0], *trace])
            near = HALTED if path.length < ARRIVED else ARRIVED
            reached = {goal for goal in self._sent if path.dwithin(shapely.Point(goal), near)}
            self._sent -= reached
            self._visited += reached
        for query in sorted(level.queries, key=lambda one: one.rank):
            is_new = all(math.dist(query.stand, place) > ARRIVED for place in self._visited)
            if query.reachable and query.action not in FOR_PEOPLE and is_new:
                self._sent.add(query.stand)
                return query
        return None
