"""`measured` means seen: laser sweeps through drawn outlines, and what the plan makes of them."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from shapely import LineString, Point, box
from support.walked import placed_scans, plan_of

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.geometry.segments import ring_edges
from comnsense_ros.core.model.frames import LaserSweep, Transform

BEARINGS = np.linspace(-np.pi, np.pi, 360, endpoint=False)
RANGE = 30.0


def swept(floor, path, world=None):
    """A robot's sweeps every 0.5 m, in a world that may be turned and shifted."""
    rings = shapely.get_rings(shapely.get_parts(floor))
    edges = np.concatenate([ring_edges(shapely.get_coordinates(ring)[:-1]) for ring in rings])
    starts, steps = edges[:, 0] @ (1, 1j), (edges[:, 1] - edges[:, 0]) @ (1, 1j)
    ways, noise = np.exp(1j * BEARINGS)[:, None], np.random.default_rng(0)
    spots = shapely.get_coordinates(LineString(path).segmentize(0.5))
    for stamp, (x, y) in enumerate(spots):
        pose = (world or Pose2()) @ Pose2(x, y)
        turn = (0.0, 0.0, np.sin(pose.yaw / 2), np.cos(pose.yaw / 2))
        yield Transform(stamp, "map", "laser", (pose.x, pose.y, 0.3), turn)
        offsets, slant = starts - complex(x, y), (ways.conj() * steps).imag + 1e-12
        reach, share = (offsets.conj() * steps).imag / slant, (offsets.conj() * ways).imag / slant
        ranges = np.where((reach > 0) & (share >= 0) & (share <= 1), reach, np.inf).min(axis=1)
        ranges = np.where(ranges < RANGE, ranges + noise.normal(0, 0.005, len(ranges)), np.nan)
        points = ranges[:, None] * np.stack([ways.real, ways.imag, 0 * ways.real], axis=-1)[:, 0]
        yield LaserSweep(stamp, "laser", points.astype(np.float32))


def level_of(floor, path, world=None):
    (level,) = plan_of(placed_scans(list(swept(floor, path, world)))).levels
    return level


def measured(level):
    return [space for space in level.spaces if space.status == "measured"]


def walls_of(level, status="measured"):
    return shapely.MultiLineString([(w.start, w.end) for w in level.walls if w.status == status])


@pytest.mark.parametrize(("length", "width"), [(24, 20), (40, 30)])
def test_an_empty_hall_that_was_driven_round_once_is_one_whole_room(length, width):
    hall = box(0, 0, length, width)
    (space,) = level_of(hall, hall.buffer(-2).exterior.coords).spaces
    assert (space.kind, len(space.outline.interiors)) == ("room", 0)
    assert space.outline.area == pytest.approx(hall.area, rel=0.01)


OFFICES = [box(x, 2.15, x + 3.4, 7) for x in (0, 3.55, 7.1, 10.65)]
CORRIDOR = box(0, 0, 14.05, 2)
CUPBOARD, CRATE = box(13.55, 3, 14.05, 4.6), box(11.5, 5.5, 12.1, 6.1)
FLOOR = shapely.union_all(
    [CORRIDOR, *OFFICES, box(7.1, 2, 10.5, 2.15), *(box(x, 2, x + 0.9, 2.15) for x in (1, 5, 12))]
) - (CUPBOARD | CRATE)
"""The third office has an open front, and the first is only glimpsed."""
TOUR = [(0.7, 1), (5.45, 1), (5.45, 6.2), (5.45, 1), (9, 1), (9, 5), (9, 1), (12.45, 1), (13, 6.5)]


@pytest.fixture(scope="module")
def offices():
    return level_of(FLOOR, TOUR)


def best_match(level, true):
    return max(level.spaces, key=lambda space: space.outline.intersection(true).area)


def test_each_office_that_was_entered_is_a_room_up_to_the_walls_behind_its_furniture(offices):
    assert len(measured(offices)) == 4
    for true in CORRIDOR, *OFFICES[1:]:
        assert best_match(offices, true).outline.symmetric_difference(true).area < 0.05 * true.area


def test_an_open_front_has_neither_a_wall_nor_a_door(offices):
    front = box(7.4, 1.8, 10.2, 2.4)
    assert not walls_of(offices).intersects(front)
    assert not any(front.intersects(LineString(door.ends)) for door in offices.doors)
    assert len(offices.doors) == 3


def test_a_room_that_was_only_glimpsed_is_inferred(offices):
    assert best_match(offices, OFFICES[0]).status == "inferred"


def test_the_wall_behind_a_cupboard_is_inferred_and_the_cupboard_an_obstacle(offices):
    assert walls_of(offices, "inferred").distance(Point(14.05, 3.8)) < 0.05
    assert walls_of(offices).distance(Point(13.55, 3.8)) > 0.4
    obstacles = shapely.union_all([fixture.outline for fixture in offices.fixtures])
    for spot in Point(13.55, 3.8), Point(12.1, 5.8):
        assert obstacles.distance(spot) < 0.05
        assert not offices.seen_floor.contains(spot)


def test_the_true_areas_lie_within_tolerances_that_are_small(offices):
    for true in OFFICES[1], OFFICES[3]:
        space = best_match(offices, true)
        assert abs(space.outline.area - true.area) < space.area_tolerance < 0.1 * true.area


@pytest.mark.parametrize(("angle", "shift"), [(1.0, 0.0), (-2.4, 4e5)])
def test_the_plan_turns_and_shifts_with_the_world(offices, angle, shift):
    world = Pose2(shift, -2 * shift, angle)
    turned = level_of(FLOOR, TOUR, world)
    assert len(turned.spaces) == len(offices.spaces)
    for space in offices.spaces:
        expected = shapely.transform(space.outline, world.apply)
        assert best_match(turned, expected).outline.symmetric_difference(expected).area < 0.1


def test_no_wall_stands_where_the_robot_drove():
    room = box(0, 0, 8, 5)
    scans = placed_scans(list(swept(room - box(4, 0, 4.1, 5), [(1, 1), (3, 4), (3, 1)])))
    path = np.array([(3.0, 2.5), (6.0, 2.5)])
    through = replace(scans[0].report, trace=scans[0].pose.inverse().apply(path))
    (level,) = plan_of([*scans, replace(scans[0], report=through)]).levels
    assert not walls_of(level).intersects(LineString(path))
    assert walls_of(level).distance(Point(4, 1)) < 0.05
