"""What Open-RMF's parser and its navigation graphs need of a building map."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from shapely import LineString, MultiLineString, Polygon, box
from support.closed_flat import with_ground
from support.furnished_office import furnished_office
from support.small_office import renamed, small_office

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Door, Fixture, Level, Plan, Space, Wall
from comnsense_ros.export.formats import render_plan
from comnsense_ros.export.formats.options import Options

TYPES = {1: str, 2: int, 3: float, 4: bool}


def building(plan, **options):
    return yaml.safe_load(render_plan(plan, "rmf", Options(**options))["plan.building.yaml"])


def automatic(plan):
    return with_ground(
        plan, doors=tuple(replace(one, automatic=True) for one in plan.levels[0].doors)
    )


def lines(level, kind):
    return [LineString([level["vertices"][i][:2] for i in edge[:2]]) for edge in level[kind]]


def distances(level):
    """Along the lanes, between named waypoints."""
    lengths = np.zeros((len(level["vertices"]),) * 2)
    for (start, end, _), lane in zip(level["lanes"], lines(level, "lanes"), strict=True):
        lengths[start, end] = lane.length
    names = {vertex[3]: index for index, vertex in enumerate(level["vertices"]) if vertex[3]}
    table = shortest_path(lengths, directed=False)
    return {(a, b): table[names[a], names[b]] for a in names for b in names}


def test_the_file():
    found = building(automatic(renamed(small_office(), "yes: [&a")))
    assert found["coordinate_system"] == "cartesian_meters"
    assert {name: level["elevation"] for name, level in found["levels"].items()} == {
        "L0": -1.4,
        "L1": 1.8,
    }
    ground = found["levels"]["L0"]
    assert {vertex[3] for vertex in ground["vertices"]} == {"", "yes: [&a", "room_2", "hallway_1"}
    assert [door[2]["name"][1] for door in ground["doors"]] == ["door_1", "door_2", "door_3"]
    assert lines(ground, "doors")[0].equals(LineString([(1, 2.1), (1.9, 2.1)]))
    for *_, parameters in ground["walls"] + ground["doors"] + ground["lanes"]:
        assert all(type(value) is TYPES[code] for code, value in parameters.values())
    assert ground["doors"][0][2].keys() >= {"type", "motion_degrees", "motion_direction"}
    assert (
        ground["lanes"][0][2].items() >= {"graph_idx": [2, 0], "bidirectional": [4, True]}.items()
    )


def test_nothing_inferred_is_in_it():
    ground = building(small_office())["levels"]["L0"]
    (floor,) = (Polygon(ground["vertices"][i][:2] for i in f["vertices"]) for f in ground["floors"])
    assert floor.contains(MultiLineString(lines(ground, "lanes")))
    assert len(ground["walls"]) == 11
    guess = box(8.8, 2.6, 13, 7.2)
    assert not guess.intersects([floor, *lines(ground, "walls"), *lines(ground, "lanes")]).any()


@settings(max_examples=15)
@given(st.builds(Pose2, st.floats(-5e5, 5e5), st.floats(-5e6, 5e6), st.floats(-3.2, 3.2)))
def test_lanes_join_the_rooms_through_their_doors(pose):
    ground = building(automatic(small_office(pose)))["levels"]["L0"]
    lanes = lines(ground, "lanes")
    assert 9 < distances(ground)["room_1", "room_2"] < 15
    assert [door.crosses(lanes).sum() for door in lines(ground, "doors")] == [1, 1, 0]
    pillar = shapely.transform(box(6, 4.5, 6.4, 4.9), pose.apply)
    assert shapely.union_all([pillar, *lines(ground, "walls")]).distance(lanes).min() > 0.19


def test_no_lane_takes_a_door_that_a_wall_blocks():
    ground = small_office().levels[0]
    walls = (*ground.walls, Wall((0.5, 2.55), (2.5, 2.55), "wall_13", 0.05))
    level = building(Plan("map", (replace(ground, walls=walls),)))["levels"]["L0"]
    assert distances(level)["room_1", "hallway_1"] == np.inf


def test_a_looping_hallway_can_be_driven_either_way():
    loop = box(0, 0, 30, 20) - box(2, 2, 28, 18)
    bays = {"south": box(13, -4, 17, 0), "north": box(13, 20, 17, 24), "west": box(-4, 8, 0, 12)}
    bays["east"] = box(30, 8, 34, 12)
    spaces = [Space(name, "room", bay) for name, bay in bays.items()]
    plan = Plan("map", (Level(0, 0, (Space("hallway_1", "hallway", loop), *spaces)),))
    level = building(plan)["levels"]["L0"]
    table = distances(level)
    for pair in [("south", "east"), ("east", "north"), ("north", "west"), ("west", "south")]:
        assert table[pair] == pytest.approx(28, abs=2)
    assert len(level["holes"]) == 1


@settings(max_examples=15)
@given(
    st.floats(0.1, 0.42),
    st.lists(st.tuples(st.floats(0, 12), st.floats(0, 7), st.floats(0.02, 0.4)), max_size=8),
)
def test_lanes_and_waypoints_keep_the_radius_and_join_what_can_be_joined(radius, stools):
    ground = furnished_office().levels[0]
    round_ones = [shapely.Point(x, y).buffer(size, 2) for x, y, size in stools]
    fixtures = (*ground.fixtures, *(Fixture("stool", "obstacle", one) for one in round_ones))
    level = building(furnished_office(fixtures=fixtures), robot_radius=radius)["levels"]["L0"]
    walls = [LineString(w.ends).buffer(w.thickness / 2 + 1e-6, cap_style=2) for w in ground.walls]
    solid = shapely.union_all([*walls, *(one.outline for one in fixtures)])
    places = {vertex[3]: shapely.Point(vertex[:2]) for vertex in level["vertices"] if vertex[3]}
    assert solid.distance([*lines(level, "lanes"), *places.values()]).min() >= radius - 1e-3
    table = distances(level)
    for part in shapely.get_parts((ground.seen_floor - solid).buffer(-radius - 0.02)):
        joined = [name for name, place in places.items() if part.contains(place)]
        assert all(table[joined[0], name] < np.inf for name in joined)


@pytest.mark.parametrize(
    ("closed", "radius", "passes"), [(False, 0.4, True), (False, 0.5, False), (True, 0.2, False)]
)
def test_a_lane_needs_an_open_door_that_is_wide_enough(closed, radius, passes):
    first, *others = small_office().levels[0].doors
    plan = furnished_office(doors=(replace(first, closed=closed), *others))
    level = building(plan, robot_radius=radius)["levels"]["L0"]
    assert (distances(level)["room_1", "hallway_1"] < np.inf) == passes


@pytest.mark.parametrize("kind", ["hallway", "room"])
def test_lanes_run_the_length_of_a_long_space_without_doors(kind):
    plan = Plan("map", (Level(0, 0, (Space("long", kind, box(0, 0, 40, 2)),)),))
    left, _, right, _ = MultiLineString(lines(building(plan)["levels"]["L0"], "lanes")).bounds
    assert left < 7 and right > 33


def test_a_drawn_door_leads_through_a_thick_wall():
    spaces = Space("a", "room", box(0, 0, 3, 3)), Space("b", "room", box(3.8, 0, 7, 3))
    doors = (Door((3.4, 1), (3.4, 2), "door_1", ("a", "b")),)
    level = building(Plan("map", (Level(0, 0, spaces, doors=doors),)))["levels"]["L0"]
    assert distances(level)["a", "b"] == pytest.approx(3.9, abs=0.1)


def test_levels_share_their_fiducials():
    ground, upstairs = (level["fiducials"] for level in building(small_office())["levels"].values())
    assert ground == upstairs
    assert Polygon([mark[:2] for mark in ground]).area > 10


def test_walls_alone_have_no_lanes():
    level = building(Plan("map", (Level(0, 0, walls=(Wall((0, 0), (3, 0), "wall_1"),)),)))
    assert level["levels"]["L0"]["lanes"] == []
