import pytest

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.nodes.device.live_maps import SENSOR_WAIT, NewestMap
from comnsense_ros.nodes.device.live_topics import offered_topics

MAP_PERIOD = 30.0
GRID, SCAN = "nav_msgs/msg/OccupancyGrid", "sensor_msgs/msg/LaserScan"


def test_only_the_newest_map_is_taken_and_not_too_often():
    now = 100.0
    newest = NewestMap(MAP_PERIOD, lambda: now)
    newest.put("first")
    assert newest.take() is None
    now += SENSOR_WAIT
    assert newest.take() == "first"
    newest.put("second")
    newest.put("third")
    assert newest.take() is None
    now += MAP_PERIOD
    assert newest.take() == "third"
    now += MAP_PERIOD
    assert newest.take() is None


@pytest.mark.parametrize(
    ("types", "remapped", "chosen"),
    [
        ({"/a/projected_map": GRID, "/a/slam/map": GRID, "/b/map": GRID}, {}, ["/a/slam/map"]),
        ({"/a/local_costmap/costmap": GRID, "/a/plan_grid": GRID}, {}, []),
        ({"/a/map": GRID, "/a/scan": SCAN}, {}, ["/a/scan", "/a/map"]),
        ({"/a/map": GRID}, {"scan": "/late"}, []),
        ({"/a/map": GRID, "/b/map": GRID}, {"map": "/b/map"}, ["/b/map"]),
    ],
)
def test_the_best_map_is_on_offer_unless_range_data_is_named(types, remapped, chosen):
    assert list(offered_topics(types, "/a", remapped, RecordingSettings(), str).kinds) == chosen
