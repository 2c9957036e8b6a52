"""Other people's scans, all the way to a plan. Places were model-labelled from their points."""

import pytest
import shapely

from comnsense_ros.survey import map_recordings

OVER_THE_COUNTER = [(-3.79, 3.47), (-0.85, 5.17)]
"""A hand's width before the wall of the loft's kitchen."""


def levels_of(path):
    return map_recordings(path, parallel=False, settings={"quality.enabled": False}).plan.levels


def space_at(level, x, y):
    return next((one for one in level.spaces if one.outline.contains(shapely.Point(x, y))), None)


def test_a_loft_has_its_floors_its_rooms_its_void_and_its_stairs(shared_data):
    lower, upper = levels_of(shared_data / "scans/loft_mesh.ply")
    assert (lower.elevation, upper.elevation) == pytest.approx((-1.6, 1.2), abs=0.05)
    living, bedroom, bathroom = (space_at(lower, *at) for at in ((3, 4), (-1, 0.5), (-3.2, -0.7)))
    assert len({living.id, bedroom.id, bathroom.id}) == 3
    assert space_at(upper, -1.5, 2.5).status == "measured"
    assert space_at(upper, 3, 4) is None
    assert [one.leads_to for one in lower.fixtures if one.kind == "stairs"] == [1]
    for level in lower, upper:
        assert sum(door.status == "measured" for door in level.doors) == 2
    assert living.outline.contains(shapely.LineString(OVER_THE_COUNTER))


def test_a_room_alone_has_its_doorways_and_its_windows(shared_data):
    (level,) = levels_of(shared_data / "faults/room_with_doorways.obj")
    assert (len(level.spaces), len(level.doors), len(level.windows)) == (1, 2, 2)


def test_an_open_office_is_apart_from_its_corridor_and_has_its_columns(shared_data):
    (level,) = levels_of(shared_data / "scans/open_office.pcd")
    assert space_at(level, 14, -14).outline.area == pytest.approx(21 * 17, rel=0.06)
    assert level.hallways == (space_at(level, 4, -0.4),)
    assert len([space for space in level.spaces if space.status == "measured"]) == 2
    assert space_at(level, -3.6, -5.9).status == "inferred"
    assert any(query.area.contains(shapely.Point(-13, -10)) for query in level.queries)
    columns = shapely.union_all([one.outline for one in level.fixtures if one.kind == "column"])
    assert columns.contains(shapely.MultiPoint([(11, -10.7), (19.2, -11)]))


def test_a_model_of_a_flat_has_its_rooms_and_its_closed_doors(shared_data):
    (level,) = levels_of(shared_data / "scans/flat_model.glb")
    places = (-3.3, 2.5), (-0.9, -5.7), (-0.4, 0.7), (-0.2, 4.6)
    assert len({space_at(level, *place).id for place in places}) == 4
    assert sum(door.closed for door in level.doors) == 3
    if len(level.spaces) > 4:
        pytest.xfail("the prior parts two nooks and the hallway's bend off as spaces")


def test_a_room_is_as_large_in_survey_feet_as_in_metres(shared_data):
    """Only the walls are compared, as the glimpsed part of this sparse scan is unsteady."""
    feet, metres = (
        shapely.minimum_bounding_radius(
            shapely.MultiLineString([one.ends for one in level.walls if one.status == "measured"])
        )
        for unit in ("survey_feet", "metres")
        for level in levels_of(shared_data / f"faults/rooms_in_{unit}.laz")
    )
    assert feet == pytest.approx(metres, rel=0.02)


def test_a_part_of_a_room_has_its_walls(shared_data):
    (level,) = levels_of(shared_data / "scans/part_of_a_room.obj")
    assert sum(wall.length for wall in level.walls if wall.status == "measured") > 4
