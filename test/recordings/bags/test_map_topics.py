import math

import numpy as np
import pytest
from shapely import Point
from support.bags import write_mcap, write_ros1
from support.grids import grid_message

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.frames import LaserSweep
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import open_bag
from comnsense_ros.recordings.bags.writing import to_messages
from comnsense_ros.survey import map_recordings

GROWING = [(100.0 + 10 * rooms, "/map", grid_message(rooms, yaw=0.5)) for rooms in (1, 2, 3)]
COSTS = [(200.0, "/global_costmap/costmap", grid_message(1))]


@pytest.mark.parametrize(("write", "name"), [(write_mcap, "a.mcap"), (write_ros1, "a.bag")])
def test_the_last_map_is_planned_without_its_yaw_as_nav2_reads_it(tmp_path, write, name):
    (level,) = map_recordings([write(tmp_path / name, GROWING + COSTS)]).plan.levels
    areas = [space.outline.area for space in level.spaces]
    assert areas == pytest.approx([20] * 3, abs=0.7)
    last = Point(11.3, 3.5)
    assert min(space.outline.centroid.distance(last) for space in level.spaces) < 0.1


def test_a_map_after_the_end_is_not_used(tmp_path):
    early = open_bag(write_mcap(tmp_path / "a.mcap", GROWING), RecordingSettings(end=15))
    assert (
        early.id == open_bag(write_mcap(tmp_path / "b.mcap", GROWING[:2]), RecordingSettings()).id
    )


def test_range_data_comes_before_a_map_unless_the_map_is_named(tmp_path):
    sweep = LaserSweep(100.0, "laser", np.tile(np.float32([1, 0, 0]), (9, 1)))
    rows = [(time, topic, message) for time, (topic, _, message) in to_messages([sweep])]
    bag = write_mcap(tmp_path / "a.mcap", rows + GROWING)
    with pytest.raises(RecordingError, match="laser"):
        open_bag(bag, RecordingSettings())
    assert list(open_bag(bag, RecordingSettings(topics="map")).channels) == ["/map"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (COSTS, "no range data"),
        ([(1.0, "/map", grid_message(1, data=np.zeros(7, np.int8)))], "7 values for 123x140"),
        ([(1.0, "/map", grid_message(1, data=np.full(17220, -1, np.int8)))], "no cell .* free"),
        ([(1.0, "/map", grid_message(1, resolution=0.0))], "resolution is 0 m"),
        ([(1.0, "/map", grid_message(1, x=math.nan))], "origin is not a number"),
    ],
)
def test_what_is_no_map_is_refused(tmp_path, rows, cause):
    with pytest.raises(RecordingError, match=cause):
        open_bag(write_mcap(tmp_path / "a.mcap", rows), RecordingSettings())
