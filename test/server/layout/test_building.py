"""Whole buildings, from simulated walks to measured plans."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import shapely
from shapely import Point, box
from support.box_reports import box_report
from support.walked import drawn, events_of, placed_scans, plan_of

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.evidence import CELL, EvidenceMap
from comnsense_ros.core.model.report import Opening, OpeningKind, PlacedScan
from comnsense_ros.evaluation.sensors import Laser
from comnsense_ros.evaluation.walks import ROBOT
from comnsense_ros.export.plan_json import plan_to_json
from comnsense_ros.server.layout import scene

SPACES = {
    "hallway_1": box(0, -2, 17, 0),
    "room_plain": box(0, 0.14, 3.5, 5),
    "room_behind": box(0, 5.14, 3.5, 8.5),
    "room_l": box(3.64, 0.14, 9, 8.5) - box(6.5, 4.5, 9, 8.5),
    "room_curved": box(9.14, 0.14, 13.54, 4) | Point(11.34, 4).buffer(2.2, 6),
    "room_shut": box(13.68, 0.14, 17, 4),
    "room_pillar": box(2, -8, 9, -2.3) - box(5.2, -5.4, 5.8, -4.8),
}
DOORS = {
    ("hallway_1", "room_plain"): ((1, 0.07), (1.9, 0.07)),
    ("room_plain", "room_behind"): ((1.5, 5.07), (2.3, 5.07)),
    ("hallway_1", "room_l"): ((5, 0.07), (5.9, 0.07)),
    ("hallway_1", "room_curved"): ((10, 0.07), (10.9, 0.07)),
    ("hallway_1", "room_shut"): ((14.5, 0.07), (15.4, 0.07)),
    ("hallway_1", "room_pillar"): ((7, -2.15), (8.2, -2.15)),
}
ENTERED = [name for name in SPACES if name != "room_shut"]


@pytest.fixture(scope="module")
def scans():
    stops = [*ENTERED, "hallway_1"]
    return placed_scans(events_of(drawn(SPACES, DOORS), stops, closed=["room_shut"]))


@pytest.fixture(scope="module")
def level(scans):
    (level,) = plan_of(scans).levels
    return level


def found(level, name):
    return max(level.spaces, key=lambda space: space.outline.intersection(SPACES[name]).area)


def overlap(a, b):
    return a.intersection(b).area / a.union(b).area


@pytest.mark.parametrize("name", ENTERED)
def test_each_entered_space_is_measured(level, name):
    space = found(level, name)
    assert (space.kind, space.status) == (name.split("_")[0], "measured")
    assert overlap(space.outline, SPACES[name]) > 0.96
    assert space.seen_by


def test_outlines_have_their_true_corners_whatever_the_furniture(level):
    corners = {name: len(found(level, name).outline.exterior.coords) - 1 for name in ENTERED}
    assert (corners["room_plain"], corners["room_l"], corners["hallway_1"]) == (4, 6, 4)
    assert 6 <= corners["room_curved"] <= 16
    (pillar,) = found(level, "room_pillar").outline.interiors
    assert pillar.centroid.distance(Point(5.5, -5.1)) < 0.05


def test_a_wall_seen_from_both_sides_has_its_thickness(level):
    for place, thickness in [((3.57, 2.5), 0.14), ((4, -2.15), 0.3), ((0, 2.5), 0)]:
        wall = min(level.walls, key=lambda w: shapely.LineString(w.ends).distance(Point(place)))
        assert shapely.LineString(wall.ends).distance(Point(place)) < 0.03
        assert wall.thickness == pytest.approx(thickness, abs=0.035)


def test_doors_have_their_width_and_spaces_and_no_wall_crosses_them(level):
    assert len(level.doors) == len(DOORS)
    walls = shapely.MultiLineString([(wall.start, wall.end) for wall in level.walls])
    for names, ends in DOORS.items():
        true = shapely.LineString(ends)
        door = min(level.doors, key=lambda d: Point(d.middle).distance(true.centroid))
        assert door.length == pytest.approx(true.length, abs=0.2)
        assert walls.distance(true.centroid) > 0.25
        assert door.head is None or door.head == pytest.approx(2.05, abs=0.15)
        assert door.closed == ("room_shut" in names)
        assert {found(level, name).id for name in names if name in ENTERED} <= set(door.connects)


def test_nothing_behind_a_closed_door_is_measured(level):
    measured = shapely.union_all([s.outline for s in level.spaces if s.status == "measured"])
    assert measured.intersection(SPACES["room_shut"]).area < 0.1


def test_the_order_of_the_scans_does_not_matter(scans):
    assert plan_to_json(plan_of(scans[::-1])) == plan_to_json(plan_of(scans))


def test_a_plan_turns_with_its_frame_far_from_the_origin(scans, level):
    pose = Pose2(5e5, -4e6, 0.7)
    (turned,) = plan_of([replace(scan, pose=pose @ scan.pose) for scan in scans]).levels
    for name in ENTERED:
        expected = shapely.transform(found(level, name).outline, pose.apply)
        assert max(overlap(space.outline, expected) for space in turned.spaces) > 0.99


def test_a_laser_finds_a_hallway_that_loops_and_the_room_within():
    spaces = {
        "hallway_1": box(0, 0, 12, 10) - box(2, 2, 10, 8),
        "room_1": box(2.14, 2.14, 6, 7.86),
        "room_2": box(6.14, 2.14, 9.86, 7.86),
    }
    doors = {
        ("hallway_1", "room_1"): ((3, 2.07), (3.9, 2.07)),
        ("hallway_1", "room_2"): ((8, 7.93), (8.9, 7.93)),
    }
    stops = ["hallway_1", "room_1", "room_2", "hallway_1"]
    events = events_of(drawn(spaces, doors), stops, Laser(), ROBOT, clutter=0.5)
    (level,) = plan_of(placed_scans(events)).levels
    assert sorted(space.kind for space in level.spaces) == ["hallway", "room", "room"]
    for true in spaces.values():
        assert max(overlap(space.outline, true) for space in level.spaces) > 0.85


def placed(report, **changes):
    return PlacedScan(replace(report, **changes), report.pose, report.floor_z)


def test_what_is_seen_through_a_window_makes_no_room():
    room = box_report()
    view = np.array([(-1.9, -2.4), (1.9, -2.4), (1.9, -1), (8, -4), (8, 4), (1.9, 1), (1.9, 2.4)])
    (level,) = plan_of([placed(room, free=(np.vstack([view, (-1.9, 2.4)]),))]).levels
    (space,) = level.spaces
    assert space.outline.area == pytest.approx(20, abs=0.1)


def test_a_glass_front_under_a_lintel_is_a_wall_and_no_door():
    room = box_report(width=6.0)
    south, *others = room.faces
    stubs = replace(south, end=(-2.0, -2.5)), replace(south, start=(2.0, -2.5))
    pane = Opening((-2.0, -2.5), (2.0, -2.5), OpeningKind.SEEN_THROUGH, lintel=True)
    view = np.array(
        [
            (-2, -2.4),
            (-4, -7),
            (4, -7),
            (2, -2.4),
            (2.9, -2.4),
            (2.9, 2.4),
            (-2.9, 2.4),
            (-2.9, -2.4),
        ]
    )
    (level,) = plan_of(
        [placed(room, faces=(*stubs, *others), openings=(pane,), free=(view,))]
    ).levels
    assert [space.outline.area for space in level.spaces] == pytest.approx([30], abs=0.1)
    assert (sum(wall.length for wall in level.walls), level.doors) == (
        pytest.approx(22, abs=0.1),
        (),
    )


def test_a_pillar_seen_from_three_sides_is_drawn():
    room = box_report()
    corners = [(0.0, -1.5), (0.0, -1.1), (0.4, -1.1), (0.4, -1.5)]
    sides = [replace(room.faces[0], start=a, end=b) for a, b in pairwise(corners)]
    (level,) = plan_of([placed(room, faces=(*room.faces, *sides))]).levels
    (column,) = level.fixtures
    assert (column.kind, column.outline.area) == ("column", pytest.approx(0.16, abs=0.01))
    assert level.spaces[0].outline.area == pytest.approx(20 - 0.16, abs=0.02)


def test_floor_that_others_saw_free_outvotes_a_wall():
    rooms = [box_report(scan=k) for k in range(4)]
    made_up = replace(rooms[0].faces[0], start=(-2.0, 0.5), end=(2.0, 0.5))
    scans = [placed(rooms[0], faces=(*rooms[0].faces, made_up)), *map(placed, rooms[1:])]
    (level,) = plan_of(scans).levels
    assert (len(level.spaces), len(level.walls)) == (1, 4)


@pytest.mark.parametrize("lacking", ["faces", "free", "trace"])
def test_reports_that_lack_a_part_give_what_they_can(lacking):
    nothing = np.empty((0, 2)) if lacking == "trace" else ()
    plan = plan_of([placed(box_report(), **{lacking: nothing})])
    assert sum(len(level.walls) for level in plan.levels) == (0 if lacking == "faces" else 4)


def test_a_storey_takes_memory_by_its_floor_and_not_by_its_extent():
    far = replace(box_report(scan=1), pose=Pose2(1e6, 1e6))
    (level,) = plan_of([placed(box_report()), placed(far)]).levels
    assert (len(level.rooms), len(level.walls)) == (2, 8)


@pytest.mark.parametrize(("walked", "doors"), [(True, ["inferred"]), (False, [])])
def test_no_wall_is_measured_where_rays_passed_whatever_the_prior(monkeypatch, walked, doors):
    room = replace(box_report(x=0), planar=True, pose=Pose2())
    room = room if walked else replace(room, trace=np.empty((0, 2)))
    south, east, *others = room.faces
    jambs = replace(east, end=(2.0, -0.4)), replace(east, start=(2.0, 0.4))
    fan = np.array([(1.0, -0.3), (4.0, -0.6), (4.0, 0.6), (1.0, 0.3)])
    gapped = replace(room, faces=(south, *jambs, *others), free=(*room.free, fan))
    predict, whole = scene.predict, EvidenceMap([PlacedScan(room, Pose2(), 0.0)])

    def as_if_shut(patch):
        return predict(whole.patch(np.rint(patch.grid.corner / CELL).astype(int), patch.grid.shape))

    monkeypatch.setattr(scene, "predict", as_if_shut)
    (level,) = plan_of([PlacedScan(gapped, Pose2(), 0.0)]).levels
    measured = (shapely.LineString(one.ends) for one in level.walls if one.status == "measured")
    assert min(wall.distance(Point(2, 0)) for wall in measured) > 0.25
    assert [door.status for door in level.doors] == doors
