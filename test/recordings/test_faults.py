"""Inputs that were once misread, from file to plan."""

import numpy as np
import pytest
import shapely

from comnsense_ros.recordings.clouds.formats import open_cloud
from comnsense_ros.survey import map_recordings


@pytest.mark.parametrize(
    "name",
    [
        "room_in_web_mercator.laz",
        "room_with_withheld_points.laz",
        "lidar_with_uint64_times.mcap",
        "multi_echo_laser.mcap",
    ],
)
def test_it_is_one_room_of_60_square_metres(name, shared_data):
    (level,) = map_recordings(shared_data / "faults" / name).plan.levels
    assert [space.outline.area for space in level.spaces] == pytest.approx([60], abs=1)


def test_the_walls_of_a_high_site_lie_on_their_points(shared_data):
    path = shared_data / "faults/high_site.e57"
    points = shapely.multipoints(open_cloud(path).sample[:, :2])
    (level,) = map_recordings(path).plan.levels
    walls = [wall for wall in level.walls if wall.status == "measured"]
    assert np.median([points.distance(shapely.Point(wall.middle)) for wall in walls]) < 0.2
