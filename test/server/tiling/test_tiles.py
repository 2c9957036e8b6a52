from dataclasses import replace

import numpy as np
import pytest
import shapely
from comnsense_ros.server.tiling import tiles
from support.long_floor import room_and_hallway
from support.walked import plan_of

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import PlacedScan

ROOMS = 8


def row_at(pose):
    reports = map(room_and_hallway, range(ROOMS))
    return [PlacedScan(report, pose @ report.pose, 0.0) for report in reports]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "LONGEST_WHOLE", 0.0)
    monkeypatch.setattr(tiles, "SIDE", 14.0)


@pytest.fixture(scope="module")
def whole():
    return plan_of(row_at(Pose2())).levels[0]


THROUGH_A_DOOR, ALONG_A_WALL = Pose2(14.137 - 3.0), Pose2(14.137 - 3.0 - 2.06)
RANDOM = [Pose2(*np.random.default_rng(seed).uniform(-3, 3, 3)) for seed in range(2)]


@pytest.mark.parametrize("pose", [THROUGH_A_DOOR, ALONG_A_WALL, *RANDOM])
def test_a_storey_in_tiles_is_the_storey_in_one_piece(whole, small_tiles, pose):
    scans = row_at(pose)
    assert len(tiles.tiles_of(scans)) > 2
    (level,) = plan_of(scans).levels
    measured = [space for space in level.spaces if space.status == "measured"]
    outlines = [shapely.transform(space.outline, pose.inverse().apply) for space in measured]
    assert (len(whole.rooms), len(whole.hallways)) == (ROOMS, 1)
    assert sorted(space.kind for space in measured) == ["hallway"] + ["room"] * ROOMS
    for space in whole.spaces:
        differences = [(space.outline ^ outline).area for outline in outlines]
        assert min(differences) < 0.02 * space.outline.area
    assert shapely.union_all(outlines).area == pytest.approx(sum(shapely.area(outlines)))
    assert len(level.walls) == len(whole.walls)
    assert sum(w.length for w in level.walls) == pytest.approx(
        sum(w.length for w in whole.walls), rel=0.01
    )
    hallway, rooms = level.hallways[0].id, {room.id for room in level.rooms}
    joining = [set(door.connects) for door in level.doors if len(door.connects) == 2]
    assert sorted(joining, key=sorted) == sorted(({hallway, room} for room in rooms), key=sorted)
    assert level.seen_floor.is_valid
    assert level.seen_floor.area == pytest.approx(whole.seen_floor.area, rel=0.03)


def test_a_tile_draws_only_what_lies_near_it_of_a_scan_that_sees_far(small_tiles):
    report = room_and_hallway(0)
    far = replace(report.faces[0], start=(90.0, 0.0), end=(90.0, 3.0))
    scan = PlacedScan(replace(report, faces=(*report.faces, far)), report.pose, 0.0)
    first, *_, last = tiles.tiles_of([scan])
    assert first.scans[0].report.faces == report.faces
    assert (last.scans[0].report.faces, last.scans[0].report.free) == ((far,), ())
