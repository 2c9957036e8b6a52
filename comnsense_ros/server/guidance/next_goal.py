"""Which query a robot that explores by itself should drive to."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from comnsense_ros.core.geometry import Bools, Floats
from comnsense_ros.core.geometry.segments import points_along
from comnsense_ros.core.model.plan import Level, Query
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.model.trace import ScanKey
from comnsense_ros.core.settings.plan import ROBOT_RADIUS
from comnsense_ros.server.guidance.poses import posed
from comnsense_ros.server.guidance.robot_floor import RobotFloor

SAME_PLACE = 1.0  # m of way, within which a sensor sees much the same
BEFORE_A_GAP = 0.3  # m likewise, as little is seen through a gap from its side
SAME_HEADING = math.radians(45)
PROGRESS = 0.5  # m
PATIENCE = 60.0  # s without progress
SHORT_OF = 1.5  # m before a place that could not be reached
SURE_GAIN = 0.5  # A query with this gain is worth any way, as one to enter a room is.
METRES_A_ROOM = 15.0  # of way that the other queries are worth, for each room of their gain
DETOUR_A_ROOM = 1.5  # m; a larger gain comes first only if it is hardly farther
INTO_A_ROOM = 3.0  # m
LONGEST_RUN = 5.0  # m past a place, which may have to be driven back if that shows something new
FOR_PEOPLE = ("open_door", "link")


@dataclass
class _Trip:
    query: Query
    goal: Query
    """The query itself, or a place short of it."""
    sent_after: ScanKey
    left: float
    """The shortest that the way to the goal has been."""
    since: float


class GoalChooser:
    """Chooses a robot's goals. Each stands until the robot arrives or stops getting nearer.

    A query may outlast its visit, as one for glass does. So no place is visited twice, and none
    is tried more than twice. That is why the goals run out.
    """

    def __init__(
        self,
        radius: float = ROBOT_RADIUS,
        device: str = "",
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """With no `device` named, the robot is the one that reported last."""
        self._radius, self._device, self._clock = radius, device, clock
        self._known: set[ScanKey] = set()
        self._latest: ScanKey | None = None
        self._trip: _Trip | None = None
        self._done: list[Query] = []
        self._missed: list[Query] = []

    def choose(self, level: Level, scans: Sequence[PlacedScan]) -> Query | None:
        level = level if self._radius == ROBOT_RADIUS else posed(level, self._radius)
        queries = [one for one in level.queries if one.reachable and one.action not in FOR_PEOPLE]
        latest = self._latest_of(scans)
        if latest is None:  # a live map does not say where its robot is
            return next(iter(queries), None) if not self._device else None
        on_level = set(level.scans)
        if latest.report.key not in on_level:
            return None
        floor, now = RobotFloor(level, self._radius), self._clock()
        place = latest.pose.apply(latest.report.trace[-1:])
        if self._trip and self._goes_on(self._trip, floor, place, now):
            return self._trip.goal

        swept = _swept([scan for scan in scans if scan.report.key in on_level])
        is_new = ~(_is_near(floor, swept, queries) | self._was_done(floor, queries, latest))
        queries = list(compress(queries, is_new))
        ways = floor.way_lengths(place, _stands(queries))
        worth = list(map(_is_worth, queries, ways))
        queries, ways = list(compress(queries, worth)), ways[worth]
        if not queries:
            self._trip = None
            return None
        best = int(np.argmin(ways - list(map(_allowance, queries))))
        if latest.report.planar:
            best = _past(best, queries, ways, floor)
        goal = query = queries[best]
        way = float(ways[best])
        if self._was_missed(query):
            goal, way = _short_of(query, floor, place[0]), way - SHORT_OF
        self._trip = _Trip(query, goal, latest.report.key, way, now)
        return goal

    def _latest_of(self, scans: Sequence[PlacedScan]) -> PlacedScan | None:
        own = {
            scan.report.key: scan
            for scan in scans
            if len(scan.report.trace) and self._device in ("", scan.report.device)
        }
        newest = own.keys() - self._known or own.keys() & {self._latest} or own.keys()
        self._known = set(own)
        self._latest = max(newest, key=lambda k: (own[k].report.captured or 0, k), default=None)
        return own[self._latest] if self._latest else None

    def _goes_on(self, trip: _Trip, floor: RobotFloor, place: Floats, now: float) -> bool:
        if self._latest == trip.sent_after:
            return True
        left = float(floor.way_lengths(place, _stands([trip.goal]))[0])
        if left < trip.left - PROGRESS:
            trip.left, trip.since = left, now
        has_arrived = left <= SAME_PLACE
        if not has_arrived and now - trip.since < PATIENCE:
            return True
        is_over = left <= SHORT_OF + SAME_PLACE or self._was_missed(trip.query)
        (self._done if is_over else self._missed).append(trip.query)
        return False

    def _was_missed(self, query: Query) -> bool:
        return any(math.dist(query.stand, one.stand) <= SAME_PLACE for one in self._missed)

    def _was_done(self, floor: RobotFloor, queries: Sequence[Query], scan: PlacedScan) -> Bools:
        """Whether each query was visited before. A camera may come back to look another way."""
        done = _is_near(floor, _stands(self._done), queries)
        for index in () if scan.report.planar else np.flatnonzero(done).tolist():
            query = queries[index]
            done[index] = any(
                math.dist(query.stand, one.stand) <= 2 * SAME_PLACE
                and math.cos(query.heading - one.heading) > math.cos(SAME_HEADING)
                for one in self._done
            )
        return done


def _short_of(query: Query, floor: RobotFloor, place: Floats) -> Query:
    stand = floor.short_of(query.stand, place, SHORT_OF)
    dx, dy = np.subtract(query.stand, stand)
    return replace(query, stand=stand, heading=math.atan2(dy, dx))


def _is_worth(query: Query, way: float) -> bool:
    return query.action == "enter" or query.gain >= SURE_GAIN or way <= METRES_A_ROOM * query.gain


def _allowance(query: Query) -> float:
    """The metres of way that a query's gain makes up for."""
    return DETOUR_A_ROOM * query.gain + INTO_A_ROOM * (query.action == "enter")


def _past(best: int, queries: Sequence[Query], ways: Floats, floor: RobotFloor) -> int:
    """The farthest query whose way passes the `best` one, where a laser need not stop."""
    stands = _stands(queries)
    onward = floor.way_lengths(stands[[best]], stands, LONGEST_RUN)
    is_past = ways[best] + onward <= ways + SAME_PLACE
    return int(np.where(is_past, onward, -1).argmax())


def _stands(queries: Sequence[Query]) -> Floats:
    return np.reshape([query.stand for query in queries], (-1, 2))


def _is_near(floor: RobotFloor, places: Floats, queries: Sequence[Query]) -> Bools:
    reach = [BEFORE_A_GAP if one.action == "look_through" else SAME_PLACE for one in queries]
    return floor.way_lengths(places, _stands(queries), SAME_PLACE) <= reach


def _swept(scans: Sequence[PlacedScan]) -> Floats:
    """Points along the lasers' paths, from which there is nothing new to see."""
    traces = [scan.pose.apply(scan.report.trace) for scan in scans if scan.report.planar]
    legs = [np.stack([trace, np.concatenate([trace[1:], trace[-1:]])], axis=1) for trace in traces]
    return points_along(np.concatenate([np.empty((0, 2, 2)), *legs]), PROGRESS / 2)[0]
