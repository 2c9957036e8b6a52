"""Office floors drawn from a grammar: rows of rooms on both sides of a hallway."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import shapely
from shapely import LineString, Polygon

from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Pose2, Segment, as_point
from comnsense_ros.core.model.grammar import Grammar, ReferenceLine, Rule
from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.evaluation.building.shapes import band, edges_of, polygons_in, simplified
from comnsense_ros.grammar.chain import MarkovChain

OFFICE = Grammar(
    rules=(
        Rule("office", (3.0,), 0.45),
        Rule("shared_office", (4.5,), 0.3),
        Rule("meeting_room", (6.0,), 0.1),
        Rule("suite", (4.5, 3.0), 0.15),
    ),
    transitions={"office": {"office": 0.6, "shared_office": 0.3, "meeting_room": 0.1}},
)
STOREY_HEIGHT = 3.2
WALL = 0.14
DOOR_WIDTH = 0.9
PILLAR = 0.4
PILLARED_AREA = 26.0
NARROWEST_ROOM = 1.4


def plan_from_grammar(
    grammar: Grammar = OFFICE,
    rooms: int = 8,
    *,
    storeys: int = 1,
    bend: float = 0.0,
    depth: float = 4.8,
    hallway_width: float = 2.1,
    seed: int = 0,
) -> Plan:
    """It draws the spaces, doors and reference lines of storeys with `rooms` rooms each.

    Rooms are `room_1` and up, in the order in which they lie along the hallway. With a `bend`
    of up to a right angle there are two wings, and two of the rooms fill the corner.
    """
    if narrow := [rule.name for rule in grammar.rules if min(rule.widths) < NARROWEST_ROOM]:
        raise SettingsError(
            f"rule {narrow[0]} has a room too narrow for a door; make it {NARROWEST_ROOM} m or more"
        )
    if bend and rooms < 6:
        raise SettingsError("a hallway that bends needs 6 rooms or more")
    rng = np.random.default_rng(seed)
    shape = _Shape(hallway_width / 2 + WALL / 2, depth, bend)
    numbers = count(1)
    levels = (
        _draw_level(index, shape.rows(grammar, rooms, rng), shape, numbers, rng)
        for index in range(storeys)
    )
    return Plan("map", tuple(levels), grammar)


@dataclass
class _Row:
    """Rooms side by side along the x axis of `wing`, on its left (1) or right (-1)."""

    wing: Pose2
    side: int
    cuts: list[float]
    widths: Iterator[float]


@dataclass(frozen=True)
class _Shape:
    """The building's cross-section, between wall centres. Wings start at the origin."""

    half_hallway: float
    depth: float
    bend: float

    def rows(self, grammar: Grammar, rooms: int, rng: np.random.Generator) -> list[_Row]:
        starts = [(Pose2(yaw=self.bend), 1, 0.0), (Pose2(yaw=self.bend), -1, 0.0)]
        if self.bend:
            inner = max((self.half_hallway + self.depth) * math.tan(self.bend / 2), 3.0)
            ahead, back = Pose2(yaw=self.bend), Pose2(yaw=math.pi)
            starts = [(ahead, 1, inner), (ahead, -1, 1.5), (back, -1, inner), (back, 1, 1.5)]
            rooms -= 2
        rows = [_Row(wing, side, [at], _widths(grammar, rng)) for wing, side, at in starts]
        for _ in range(rooms):
            row = min(rows, key=lambda row: (len(row.cuts) > 1, row.cuts[-1]))
            row.cuts.append(row.cuts[-1] + next(row.widths))
        return rows

    def front(self, row: _Row, start: float, end: float) -> Segment:
        """It returns a stretch of the row's hallway wall, with the rooms on its left."""
        across = row.side * self.half_hallway
        ends = row.wing.apply([(start, across), (end, across)])[:: row.side]
        return Segment(as_point(ends[0]), as_point(ends[1]))


def _widths(grammar: Grammar, rng: np.random.Generator) -> Iterator[float]:
    chain = MarkovChain.of(grammar)
    rule = None
    while True:
        rule = chain.rules[int(rng.choice(len(chain.rules), p=chain.after(rule)))]
        yield from rule.widths


def _draw_level(
    index: int, rows: list[_Row], shape: _Shape, numbers: Iterator[int], rng: np.random.Generator
) -> Level:
    tips = [
        left.wing.apply((max(left.cuts[-1], right.cuts[-1]), 0.0))
        for left, right in zip(rows[::2], rows[1::2], strict=True)
    ]
    spine = LineString([*tips[1:], np.zeros(2), tips[0]])
    hallway = spine.buffer(shape.half_hallway, cap_style="flat", join_style="mitre")
    cells = [
        band(shape.front(row, start, end), 0.0, shape.depth)
        for row in rows
        for start, end in zip(row.cuts, row.cuts[1:], strict=False)
    ]
    if shape.bend:
        cells += _corner_cells(rows, shape, hallway)
    cells.sort(key=lambda cell: spine.project(cell.centroid))

    spaces = [Space(f"hallway_{index + 1}", "hallway", _inset(hallway))]
    doors = []
    for cell, number in zip(cells, numbers, strict=False):
        spaces.append(Space(f"room_{number}", "room", _with_pillar(_inset(cell), rng)))
        ends = _door_ends(cell, hallway, rng)
        doors.append(Door(ends.start, ends.end, f"door_{number}", (spaces[0].id, spaces[-1].id)))
    fronts = [shape.front(row, row.cuts[0], row.cuts[-1]) for row in rows if len(row.cuts) > 1]
    lines = tuple(ReferenceLine(front.start, front.end, shape.depth, index) for front in fronts)
    return Level(
        index, index * STOREY_HEIGHT, tuple(spaces), doors=tuple(doors), reference_lines=lines
    )


def _corner_cells(rows: list[_Row], shape: _Shape, hallway: Polygon) -> list[Polygon]:
    reach = shape.half_hallway + shape.depth
    long_wings = LineString([rows[2].wing.apply((99, 0)), np.zeros(2), rows[0].wing.apply((99, 0))])
    body = long_wings.buffer(reach, cap_style="flat", join_style="mitre")
    taken = [band(shape.front(row, row.cuts[0], 100.0), -1.0, shape.depth + 1e-3) for row in rows]
    rest = body.difference(shapely.union_all([hallway, *taken]))
    pieces = polygons_in(rest.buffer(-0.01, join_style="mitre").buffer(0.01, join_style="mitre"))
    return sorted(pieces, key=lambda piece: piece.distance(shapely.Point(0, 0)))[:2]


def _inset(cell: Polygon) -> Polygon:
    return simplified(cell.buffer(-WALL / 2, join_style="mitre"), 0.005)


def _with_pillar(room: Polygon, rng: np.random.Generator) -> Polygon:
    if room.area < PILLARED_AREA or rng.random() < 0.5:
        return room
    wall = max(edges_of(room), key=lambda edge: edge.length)
    foot = wall.middle + wall.normal * 1.6
    side = Segment(as_point(foot), as_point(foot + wall.direction * PILLAR))
    return polygons_in(room.difference(band(side, 0.0, PILLAR)))[0]


def _door_ends(cell: Polygon, hallway: Polygon, rng: np.random.Generator) -> Segment:
    fronts = [
        edge
        for edge in edges_of(simplified(cell, 0.005))
        if hallway.distance(shapely.Point(edge.middle)) < 0.01
    ]
    front = max(fronts, key=lambda edge: edge.length)
    spare = front.length - DOOR_WIDTH
    margin = min(rng.uniform(0.35, 0.7), spare / 2)
    start = front.ends[0] + front.direction * (margin if rng.random() < 0.5 else spare - margin)
    return Segment(as_point(start), as_point(start + front.direction * DOOR_WIDTH))
