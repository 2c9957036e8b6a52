"""The graph's invariants, on random walls, and what follows from small buildings."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import LineString, Polygon, box

from comnsense_ros.core.geometry import Pose2, Segment, moved
from comnsense_ros.core.geometry.noding import split_at_crossings
from comnsense_ros.core.geometry.polygons import enclosed_by
from comnsense_ros.core.geometry.segments import lengths_of, lines_of
from comnsense_ros.core.model.floor_graph import Edge, FloorGraph, Traits
from comnsense_ros.core.model.graph_features import drawn
from comnsense_ros.core.model.plan import Level, Space
from comnsense_ros.server.completion.enclosing import built_in

SEEN = Traits(status="measured")


def by_place(faces):
    order = np.argsort([face.centroid.x + 100 * face.centroid.y for face in faces]).argsort()
    return [f"room_{number}" for number in order]


def level_of(lines, pose=None):
    edges = [
        moved(Edge(*line[:2], offsets=line[2], traits=SEEN), pose or Pose2()) for line in lines
    ]
    graph = FloorGraph.of(edges, by_place)
    return drawn(
        Level(0, 0.0, tuple(Space(id_, "room", Polygon()) for id_ in graph.regions)), graph
    )


def shell(width, depth, half=0.1):
    corners = [(0, 0), (width, 0), (width, depth), (0, depth), (0, 0)]
    return [(corners[k], corners[k + 1], (half, half)) for k in range(4)]


def uncovered(level):
    """The length of outline that lies on no wall, door or opening."""
    halves = [(w, w.thickness / 2) for w in level.walls]
    halves += [(way, 0.35) for way in (*level.doors, *level.openings)]
    bodies = [LineString(x.ends).buffer(half + 1e-3, cap_style="flat") for x, half in halves]
    solid = shapely.union_all(bodies).buffer(0.02)
    return sum((space.outline.boundary - solid).length for space in level.spaces)


@pytest.mark.parametrize("seed", range(10))
def test_pieces_meet_only_at_their_ends_and_cover_what_was_given(seed):
    rng = np.random.default_rng(seed)
    ends = rng.integers(0, 6, (25, 2, 2)) + rng.normal(0, 1e-5, (25, 2, 2)) + (4e5, -5e6)
    ends = ends[lengths_of(ends) > 0.5]
    pieces, sources = split_at_crossings(ends)
    assert shapely.multilinestrings(lines_of(pieces)).is_simple
    assert shapely.hausdorff_distance(*(shapely.multilinestrings(x) for x in (ends, pieces))) < 0.01
    assert (
        shapely.distance(shapely.points(pieces.mean(axis=1)), lines_of(ends)[sources]) < 0.01
    ).all()


@pytest.mark.parametrize("seed", range(20))
def test_random_partitions_give_closed_rooms_that_do_not_overlap(seed):
    rng, lines = np.random.default_rng(seed), shell(12, 9)
    for at in rng.permutation(np.arange(1.5, 8, 1.5))[:4].tolist():
        ends = ((at, 0), (at, rng.choice([4.5, 9]))) if rng.random() < 0.5 else ((0, at), (12, at))
        lines.append((*ends, tuple(rng.uniform(0.03, 0.2, 2))))
    level = level_of(lines, Pose2(*rng.uniform(-1e5, 1e5, 2), rng.uniform(0, 7)))
    level.graph.validate()
    outlines = [space.outline for space in level.spaces]
    assert len(outlines) == len(level.graph.regions) > 0 and shapely.is_valid(outlines).all()
    assert shapely.union_all(outlines).area == pytest.approx(sum(shapely.area(outlines)))
    assert uncovered(level) < 1e-6


TWO_ROOMS = [*shell(8, 5), ((4, 0), (4, 5), (0.05, 0.15))]


def test_outlines_lie_on_the_faces_and_an_outer_wall_is_its_inner_face():
    level = level_of(TWO_ROOMS)
    bounds = sorted(space.outline.bounds for space in level.spaces)
    assert np.allclose(bounds, [(0.1, 0.1, 3.95, 4.9), (4.15, 0.1, 7.9, 4.9)])
    assert sorted(round(wall.thickness, 3) for wall in level.walls) == [0, 0, 0, 0, 0.2]
    for wall in (wall for wall in level.walls if not wall.thickness):
        assert (
            box(0, 0, 8, 5).buffer(-0.11).contains(shapely.Point(wall.middle + 0.1 * wall.normal))
        )


@pytest.mark.parametrize("kind", ["door", "opening"])
def test_a_way_lies_in_its_wall_and_connects_its_spaces(kind):
    level = level_of(TWO_ROOMS)
    graph, between = level.graph.cut_at(Segment((4.1, 1), (4.1, 1.9)), 0.3)
    graph = graph.changed(between, lambda edge: replace(edge, traits=replace(SEEN, kind=kind)))
    graph.validate()
    changed = drawn(level, graph)
    (way,) = getattr(changed, f"{kind}s")
    assert (way.length, *way.middle) == pytest.approx((0.9, 4.05, 1.45))
    assert sorted(way.connects) == ["room_0", "room_1"]
    assert [s.outline for s in changed.spaces] == [s.outline for s in level.spaces]
    assert (len(changed.walls), uncovered(changed)) == (6, 0)


def test_two_spaces_that_get_one_name_lose_their_wall():
    level = level_of(TWO_ROOMS)
    joined = drawn(level, level.graph.relabelled({"room_1": "room_0"}))
    assert (len(joined.spaces), len(joined.walls)) == (1, 4)
    assert joined.spaces[0].outline.area == pytest.approx(7.8 * 4.8)


def test_validation_finds_an_open_space_and_a_crossing():
    edges = level_of(TWO_ROOMS).graph.edges
    for broken in edges[1:], (*edges, Edge((2, -1), (2, 1))):
        with pytest.raises(ValueError, match=r"face|open|cross"):
            FloorGraph(broken).validate()


def test_a_guessed_room_shares_the_walls_that_stand_there():
    level = level_of(shell(8, 5))
    guess = Space("guess", "room", box(8.2, 0.05, 11, 4.95), "inferred")
    level = built_in(replace(level, spaces=(*level.spaces, guess)))
    level.graph.validate()
    assert level.spaces[0].outline.bounds == pytest.approx((0.1, 0.1, 7.9, 4.9))
    assert level.spaces[1].outline.bounds == pytest.approx((7.9, 0.1, 11, 4.9))
    assert sorted(wall.status for wall in level.walls) == ["inferred"] * 3 + ["measured"] * 4
    assert uncovered(level) < 0.05


@pytest.mark.parametrize("seed", range(20))
def test_a_ring_that_doubles_back_keeps_its_area_at_any_angle(seed):
    ring = [(0, 0), (3, 0), (3, 2.06), (3 + 1e-15, 2.06), (3, 2), (0, 2)]
    outline = enclosed_by(Pose2(7, -3, np.random.default_rng(seed).uniform(0, 7)).apply(ring))
    assert (outline.area, outline.length) == pytest.approx((6, 10))
