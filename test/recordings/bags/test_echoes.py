import numpy as np
import pytest
from support import box_room
from support.bags import rows_of, write_mcap, write_ros1
from support.box_room import FRAMES, read, worst_miss

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import open_bag
from comnsense_ros.recordings.messages.serialisation import build


def with_echoes(scan, length=1):
    """Each beam has a second, longer echo, and the first beam has none."""
    echoes = [np.float32([]), *(np.float32([length * r, r + 1]) for r in scan.ranges[1:])]
    beams = [build("sensor_msgs/msg/LaserEcho", each) for each in echoes]
    angles = scan.angle_min, scan.angle_max, scan.angle_increment
    limits = scan.range_min, scan.range_max
    return build(
        "sensor_msgs/msg/MultiEchoLaserScan", scan.header, *angles, 0.0, 0.0, *limits, beams, []
    )


@pytest.fixture(scope="module")
def rows():
    return rows_of(box_room.walk(box_room.sweep))


@pytest.mark.parametrize(("write", "name"), [(write_mcap, "a.mcap"), (write_ros1, "a.bag")])
def test_the_first_echoes_of_the_level_laser_are_read(write, name, rows, tmp_path):
    both = []
    for time, topic, message in rows:
        if topic == "/scan":
            both.append((time, "/vertical_laser_2d", with_echoes(message, 0.5)))
            topic, message = "/horizontal_laser_2d", with_echoes(message)
        both.append((time, topic, message))
    frames, _ = read(write(tmp_path / name, both))
    assert len(frames) == FRAMES
    assert worst_miss(frames) < 0.01


def test_echoes_only_count_in_the_id_of_a_bag_that_earlier_releases_could_map(rows, tmp_path):
    def identity(length):
        echoes = [(t, "/echoes", with_echoes(m, length)) for t, name, m in rows if name == "/scan"]
        return open_bag(write_mcap(tmp_path / "a.mcap", rows + echoes), RecordingSettings()).id

    assert identity(1) == identity(0.5)
