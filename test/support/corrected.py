"""A book of corrections over plans that are built from their graphs, with no scans to plan from."""

import re
import shlex
from dataclasses import replace
from itertools import count, pairwise

import shapely
from shapely import LineString, Point, box
from support.small_office import small_office

from comnsense_ros.core.geometry import moved
from comnsense_ros.core.model.floor_graph import Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_features import drawn
from comnsense_ros.core.model.outcome import Outcome
from comnsense_ros.core.model.plan import Fixture, Space, Window
from comnsense_ros.server.corrections.book import CorrectionBook
from comnsense_ros.server.corrections.features import LINES, features_of, shape_of
from comnsense_ros.server.store.database import Store

WALL, DOOR, GUESS = Traits("wall", "measured", 1.0), Traits("door", "measured", 1.0), Traits()
MIDDLES = {"room_1": (2, 6), "room_2": (5, 6), "room_3": (10, 6), "hallway_1": (1, 1)}


def chain(*points, traits=WALL, half=0.1):
    return [Edge(a, b, offsets=(half, half), traits=traits) for a, b in pairwise(points)]


def built(level, edges, middles):
    """The level with these edges. Each space of `middles` is the face round its point."""

    def label(faces):
        return [
            next((n for n, at in middles.items() if f.contains(Point(at))), None) for f in faces
        ]

    known = {space.id: space for space in level.spaces}
    spaces = tuple(known.get(name) or Space(name, "room", box(0, 0, 1, 1)) for name in middles)
    level = drawn(replace(level, spaces=spaces), FloorGraph.of(edges, label), f"{level.index}/")
    return replace(level, doors=tuple(sorted(level.doors, key=lambda door: door.start)))


def walled_office(*more, middles=MIDDLES, left=0.0, partition=4.1, doors=(1, 5, 10)):
    """The small office as a graph, with `more` edges, a column in room_2 and a window in room_1."""
    plan, x = small_office(), left - 0.1
    edges = [
        *more,
        *(edge for at in doors for edge in chain((at, 2.1), (at + 0.9, 2.1), traits=DOOR)),
        *chain((8.3, 7.3), (x, 7.3), (x, -0.1), (12.5, -0.1), (12.5, 2.1), (x, 2.1)),
        *chain((12.5, 2.1), (12.5, 7.3), (8.3, 7.3), traits=GUESS),
        *chain((8.3, 2.1), (8.3, 7.3)),
        *(chain((partition, 2.1), (partition, 7.3)) if partition else ()),
    ]
    ground = replace(
        plan.levels[0],
        fixtures=(Fixture("column_1", "column", box(6, 4.5, 6.4, 4.9)),),
        windows=(Window((1, 7.2), (2, 7.2), "window_1"),),
    )
    corners = [(-0.1, -0.1), (8.1, -0.1), (8.1, 3.1), (4.1, 3.1), (4.1, 7.3), (-0.1, 7.3)]
    upstairs = built(plan.levels[1], chain(*corners, corners[0]), {"room_4": (1, 1)})
    return replace(plan, levels=(built(ground, edges, middles), upstairs))


def turned(plan, pose):
    def level(old):
        fixtures = (
            replace(f, outline=shapely.transform(f.outline, pose.apply)) for f in old.fixtures
        )
        windows = (moved(window, pose) for window in old.windows)
        old = replace(old, fixtures=tuple(fixtures), windows=tuple(windows), queries=())
        graph = FloorGraph(tuple(moved(edge, pose) for edge in old.graph.edges))
        return drawn(old, graph, f"{old.index}/")

    return replace(plan, levels=tuple(map(level, plan.levels)))


class Corrected:
    def __init__(self, plan, scans=()):
        self.store, self._plans = Store(None), count()
        self.book = CorrectionBook(self.store)
        self.redraw(plan, scans)

    def redraw(self, plan, scans=()):
        inputs = str(next(self._plans))
        self.outcome = self.book.finish(Outcome(plan, scans), inputs, settle=True, check=True)
        return self

    def edit(self, *lines, level=0):
        """In a line, `@X,Y` stands for the id of the wall, door or opening there."""
        for line in lines:
            line = re.sub(r"@(\S+),(\S+)", lambda m: self.at(float(m[1]), float(m[2])).id, line)
            action, *words = shlex.split(line)
            self.message = self.book.edit(action, words, level)
            self.outcome = self.book.corrected(self.book.draft())
            assert_sound(self.ground)
        return self

    def at(self, x, y):
        """The line through a point of the lowest storey, or else the space."""
        lines = [one for group, one in features_of(self.ground) if group in LINES]
        near = [one for one in lines if LineString(one.ends).dwithin(Point(x, y), 0.011)]
        around = (one for one in self.ground.spaces if one.outline.contains(Point(x, y)))
        return next(iter(near), None) or next(around, None)

    @property
    def ground(self):
        return self.outcome.plan.levels[0]

    @property
    def features(self):
        return {one.id: one for level in self.outcome.plan.levels for _, one in features_of(level)}

    @property
    def problems(self):
        return [one.problem for one in self.outcome.corrections]

    def __getitem__(self, id_):
        return self.features[id_]

    def area(self, id_):
        return round(self[id_].outline.area, 2)


def assert_sound(level):
    """The graph is valid, and the features are those that follow from the whole of it."""
    level.graph.validate()
    fresh = drawn(level, level.graph)
    assert [one.id for one in fresh.spaces] == [one.id for one in level.spaces]
    assert {*level.graph.half_spaces, None} == {*(one.id for one in level.spaces), None}
    for ours, theirs in zip(level.spaces, fresh.spaces, strict=True):
        assert ours.outline.is_valid and (ours.outline ^ theirs.outline).area < 0.01, ours.id

    lone = shapely.MultiLineString([e.ends for e in level.graph.edges if not any(e.spaces)])
    for group in LINES:
        ours, theirs = getattr(level, group), getattr(fresh, group)
        assert len(ours) == len(theirs)
        others = [shape_of(one) for one in theirs]
        for line in ours:
            # A door in walls of two thicknesses, or a wall by no space, may lie on either face.
            is_exact = group == "walls" and not lone.dwithin(Point(line.middle), 0.4)
            slack = 1e-6 if is_exact else 0.4
            gaps = shapely.hausdorff_distance(shape_of(line), others)
            connects = [
                set(getattr(theirs[k], "connects", ())) for k in (gaps < slack).nonzero()[0]
            ]
            assert set(getattr(line, "connects", ())) in connects, line
    ids = [one.id for _, one in features_of(level)]
    assert len(set(ids)) == len(ids)
