"""What real maps and logs must give, and that it does not depend on how they lie."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from support.walked import plan_of

from benchmarks.soundness import soundness
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.core.settings import Settings
from comnsense_ros.device.stage import Device
from comnsense_ros.recordings.maps.map_file import read_map
from comnsense_ros.survey import map_recordings


def scans_of(grid, name="map"):
    device = Device(name, name, Settings())
    scans = [scan for tile in grid.tiles() for scan in device.feed(tile)] + device.finish()
    return [PlacedScan(report, report.pose, 0.0) for report in map(device.extract, scans)]


def level_of(grid):
    (level,) = plan_of(scans_of(grid)).levels
    level.graph.validate()
    return level


def areas(level):
    return sorted(space.outline.area for space in level.spaces)


def measured(level):
    return [space for space in level.spaces if space.status == "measured"]


@pytest.mark.parametrize(
    "change",
    [np.rot90, np.flipud, np.transpose, lambda mask: np.pad(mask, ((7, 30), (111, 0)))],
    ids=["turned", "mirrored", "transposed", "padded"],
)
def test_a_map_gives_the_same_spaces_however_its_pixels_lie(shared_data, change):
    grid = read_map(shared_data / "maps/as_saved/flat_turning.yaml")
    changed = replace(grid, free=change(grid.free), occupied=change(grid.occupied))
    assert areas(level_of(changed)) == pytest.approx(areas(level_of(grid)), abs=0.05)


def test_a_second_building_changes_nothing_in_the_first(shared_data):
    flat = read_map(shared_data / "homes/painted_flat/map.yaml")
    other = read_map(shared_data / "homes/tango_a/map.yaml")
    far = [replace(s, pose=Pose2(80, 9, 0.4) @ s.pose) for s in scans_of(other, "another")]
    alone, (both,) = level_of(flat), plan_of(scans_of(flat) + far).levels
    assert {space.outline for space in measured(alone)} < {s.outline for s in both.spaces}
    assert {door.start for door in alone.doors} < {door.start for door in both.doors}


@pytest.mark.parametrize("name", ["homes/painted_flat/map", "maps/freiburg079/map"])
def test_a_real_map_is_drawn_as_a_building(shared_data, name):
    figures = soundness(level_of(read_map(shared_data / f"{name}.yaml")))
    assert figures["enclosed"] == 1 and figures["open_share"] < 0.15, figures
    assert figures["loose_ends"] <= 0.5 and figures["square"] >= 0.8, figures


def test_racks_are_no_walls(shared_data):
    level = level_of(read_map(shared_data / "faults/racks.yaml"))
    assert (len(level.spaces), level.doors) == (1, ())


def test_a_white_backdrop_is_no_floor(shared_data):
    grid = read_map(shared_data / "maps/as_saved/hotel_on_white.yaml")
    walls = np.argwhere(grid.occupied)[:, ::-1] * grid.resolution
    built = shapely.multipoints(grid.origin.apply(walls[::20])).convex_hull
    level = level_of(grid)
    assert len(level.rooms) >= 15 and all(built.contains(s.outline.centroid) for s in level.spaces)


def test_walls_that_were_saved_as_unknown_are_walls(shared_data):
    level = level_of(read_map(shared_data / "maps/as_saved/no_occupied_cells.yaml"))
    assert level.hallways and len(level.rooms) >= 8


def test_a_drive_of_two_metres_measures_no_room(shared_data):
    (level,) = map_recordings(shared_data / "bags/turtlebot3_short_drive").plan.levels
    assert not measured(level) and any(wall.status == "measured" for wall in level.walls)


def test_a_room_ends_at_its_glass_front(shared_data):
    (level,) = map_recordings(shared_data / "phone/glass_room").plan.levels
    assert len(level.spaces) == 2 and len(measured(level)) <= 1
    assert max(areas(level)) < 20
