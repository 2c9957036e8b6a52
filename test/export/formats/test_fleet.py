"""Doors, stations, lifts and keep-out zones, in the formats for robots."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from shapely import LineString, MultiLineString, Point, box
from support.closed_flat import closed_flat, door_of, with_door, with_ground
from support.furnished_office import furnished_office

from comnsense_ros.cli.main import main
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Station, Swing, Zone
from comnsense_ros.export.bodies import bodies_of
from comnsense_ros.export.door_symbols import hangings_of
from comnsense_ros.export.formats import export_plan, render_plan
from comnsense_ros.export.formats.options import Options
from comnsense_ros.export.lanes import lanes_of
from comnsense_ros.export.occupancy import FREE, occupancy_of
from comnsense_ros.export.plan_json import plan_to_json

CHARGER = Station("charger_1", "charger", (0.15, 5.0), np.pi, "Dock")
PARKING = Station("parking_1", "parking", (6.5, 4.55))
swings = st.none() | st.builds(
    Swing, st.sampled_from(["start", "end"]), st.sampled_from(["left", "right"])
)


def building(plan, **options):
    return yaml.safe_load(render_plan(plan, "rmf", Options(**options))["plan.building.yaml"])


def lines(level, kind):
    return [LineString([level["vertices"][i][:2] for i in edge[:2]]) for edge in level[kind]]


def on_lanes(level):
    """The named waypoints that have a lane, with their places and parameters."""
    used = (level["vertices"][index] for lane in level["lanes"] for index in lane[:2])
    return {
        one[3]: (one[:2], {k: v for k, (_, v) in dict(*one[4:]).items()}) for one in used if one[3]
    }


def test_only_an_automatic_door_is_a_door():
    plan = closed_flat()
    assert building(plan)["levels"]["L0"]["doors"] == []
    door = door_of(plan, "room_1", "hallway_1")
    ((*_, found),) = building(with_door(plan, door, automatic=True))["levels"]["L0"]["doors"]
    assert (found["name"], found["type"]) == ([1, door.id], [1, "sliding"])


@settings(max_examples=15)
@given(
    st.builds(Pose2, st.floats(-99, 99), st.floats(-99, 99), st.floats(-3.2, 3.2)),
    swings,
    st.floats(0.1, 0.38),
)
def test_a_robot_waits_its_radius_clear_of_the_leaf(pose, swing, radius):
    plan = closed_flat(pose)
    door = door_of(plan, "room_2", "hallway_1")
    plan = with_door(plan, door, automatic=True, swing=swing, closed=True)
    (ground,), level = plan.levels, building(plan, robot_radius=radius)["levels"]["L0"]
    hanging = hangings_of(ground, bodies_of(ground).doors)[
        [one.id for one in ground.doors].index(door.id)
    ]
    swept = MultiLineString([door.ends, *hanging.lines]).convex_hull
    (through,) = (lane for lane in lines(level, "lanes") if lane.intersects(LineString(door.ends)))
    assert swept.distance(through.boundary) >= radius
    assert not lanes_of(ground, radius).unreached
    if swing:  # Open-RMF turns it about its start, clockwise for 1
        start, end = np.array(lines(level, "doors")[0].coords)
        opens = (
            np.linalg.det([end - start, hanging.side]) * level["doors"][0][2]["motion_direction"][1]
        )
        assert opens < 0 and np.linalg.norm(start - hanging.hinge) < 0.2


def test_an_automatic_door_that_was_found_closed_is_free_on_the_map():
    plan = furnished_office()
    (level, _) = with_door(plan, plan.levels[0].doors[2], automatic=True).levels
    grid = occupancy_of(level)
    column, row = (np.subtract((10.45, 2.02), grid.origin) // grid.resolution).astype(int)
    assert grid.cells[row, column] == FREE


def test_a_doorway_is_as_wide_as_its_jambs_though_seen_floor_stops_short_of_them():
    (level,) = closed_flat().levels
    floors = [*(one.outline for one in level.spaces), *shapely.polygons(bodies_of(level).doors)]
    seen = shapely.union_all(shapely.buffer(floors, 1e-3)).buffer(-0.09)
    level = replace(level, seen_floor=shapely.MultiPolygon([seen]))
    assert lanes_of(level, 0.4).unreached == []
    assert lanes_of(level, 0.46).unreached == ["room_1", "room_2"]


def test_chargers_and_parking_places_are_waypoints_with_lanes():
    plan = with_ground(closed_flat(), stations=(CHARGER, PARKING))
    found = on_lanes(building(plan)["levels"]["L0"])
    assert found.keys() == {"room_1", "room_2", "room_3", "hallway_1", "charger_1", "parking_1"}
    parks = {"is_parking_spot": True, "is_holding_point": True}
    assert found["charger_1"] == ([0.15, 5.0], {"description": "Dock", "is_charger": True, **parks})
    assert found["parking_1"] == ([6.5, 4.55], parks)
    assert Point(found["room_2"][0]).distance(Point(PARKING.at)) >= 0.4
    charger, _ = yaml.safe_load(render_plan(plan, "goals", Options())["goals.yaml"])["stations"]
    assert (charger["pose"]["position"]["x"], charger["pose"]["orientation"]["z"]) == (0.15, 1)


def test_a_lift_joins_its_storeys_at_one_place():
    (ground,) = closed_flat().levels
    cabins = (
        Zone("lift_1", "lift", box(7.1, 0.1, 8.9, 1.8)),
        Zone("lift_2", "lift", box(7.2, 0, 9, 1.8)),
    )
    levels = (replace(ground, index=k, elevation=3.0 * k, zones=(cabins[k],)) for k in (0, 1))
    found = building(replace(closed_flat(), levels=tuple(levels)))
    (lift,) = found["lifts"].values()
    assert [lift[key] for key in ("x", "y", "width", "depth")] == pytest.approx([8, 0.95, 1.8, 1.7])
    ((name, door),) = lift["doors"].items()
    assert lift["level_doors"] == {"L0": [name], "L1": [name]}
    assert Pose2(8, 0.95, lift["yaw"]).place((door["x"], door["y"])) == pytest.approx(
        (7.1, 0.95), abs=1e-3
    )
    for level, cabin in zip(found["levels"].values(), cabins, strict=True):
        assert on_lanes(level)[cabin.id] == ([8, 0.95], {"lift_cabin": "lift_1"})
        assert cabins[0].outline.intersects(lines(level, "lanes")).sum() == 1


def test_lanes_and_the_mask_keep_out(tmp_path):
    zone = Zone("keep_out_1", "keep_out", box(1, 3.5, 3, 6))
    plan = with_ground(closed_flat(), zones=(zone,))
    level = building(plan)["levels"]["L0"]
    assert "room_1" in on_lanes(level)
    assert zone.outline.distance(lines(level, "lanes")).min() >= 0.199

    (image, about), (_, of_map) = (export_plan(plan, f, tmp_path) for f in ("nav2_keepout", "nav2"))
    about, of_map = (yaml.safe_load(path.read_text()) for path in (about, of_map))
    assert about == of_map | {"image": "level_0_keepout.pgm"}
    shades = np.asarray(Image.open(image))[::-1]
    y, x = (np.indices(shades.shape) + 0.5) * about["resolution"]
    gaps = zone.outline.distance(shapely.points(x + about["origin"][0], y + about["origin"][1]))
    assert set(shades[gaps < 0.03]) == {0} and set(shades[gaps > 0.04]) == {254}


def test_the_route_graph_has_each_lane_both_ways(tmp_path):
    plan = with_ground(closed_flat(), stations=(CHARGER,))
    (path,) = export_plan(plan, "nav2_route", tmp_path)
    features = json.loads(path.read_text())["features"]
    assert [one["properties"]["id"] for one in features] == list(range(len(features)))
    nodes = [one for one in features if one["geometry"]["type"] == "Point"]
    places = [tuple(one["geometry"]["coordinates"]) for one in nodes]
    edges = [
        tuple(places[one["properties"][key]] for key in ("startid", "endid"))
        for one in features[len(nodes) :]
    ]
    lanes = lanes_of(plan.levels[0]).lanes
    assert sorted(edges) == sorted([*lanes, *(lane[::-1] for lane in lanes)])
    charger = nodes[places.index(CHARGER.at)]["properties"]
    assert charger["frame"] == "map"
    assert charger["metadata"] == {
        "id": "charger_1",
        "kind": "charger",
        "name": "Dock",
        "yaw": np.pi,
    }


def test_what_cannot_be_reached_is_named(tmp_path, caplog):
    outside, walled = (
        Station("parking_2", "parking", (20, 1)),
        Zone("lift_1", "lift", box(10, 3, 12, 5)),
    )
    plan = with_ground(closed_flat(), stations=(CHARGER, outside), zones=(walled,))
    (tmp_path / "plan.json").write_text(plan_to_json(plan))
    command = ["export", str(tmp_path), "-o", str(tmp_path), "--robot-radius", "0.5", "-f"]
    assert main([*command, "rmf"]) == 0
    names = "room_2, room_3, hallway_1, parking_2, lift_1"
    assert f"radius 0.5 m cannot reach {names};" in caplog.text
    assert f"# Cannot be reached on L0: {names}\n" in (tmp_path / "plan.building.yaml").read_text()
    assert main([*command, "goals"]) == 0
    assert yaml.safe_load((tmp_path / "goals.yaml").read_text())["unreachable"] == names.split(", ")
