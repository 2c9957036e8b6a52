from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import bags, box_room

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.frames import Cloud
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings import open_recording
from comnsense_ros.recordings.bags.writing import header
from comnsense_ros.recordings.messages import serialisation
from comnsense_ros.recordings.messages.livox import livox_as_cloud

POINT, SWEEP = "livox_ros_driver2/msg/CustomPoint", "livox_ros_driver2/msg/CustomMsg"
FIELDS = {
    POINT: "uint32 offset_time,float32 x,float32 y,float32 z,uint8 reflectivity,uint8 tag,"
    "uint8 line",
    SWEEP: "std_msgs/Header header,uint64 timebase,uint32 point_num,uint8 lidar_id,"
    "uint8[3] rsvd,CustomPoint[] points",
}
STORE = get_typestore(Stores.ROS2_JAZZY)
for name, fields in FIELDS.items():
    STORE.register(get_types_from_msg(fields.replace(",", "\n"), name))


def sweep_of(cloud):
    points = [
        STORE.types[POINT](round(time * 1e9), *point, 9, 0, 1)
        for time, point in zip(cloud.times.tolist(), cloud.points.tolist(), strict=True)
    ]
    head, spare = header(cloud.stamp, cloud.frame_id), np.zeros(3, np.uint8)
    return STORE.types[SWEEP](head, round(cloud.stamp * 1e9), len(points), 0, spare, points)


def write(path, events, monkeypatch, ros1=False):
    rows = bags.rows_of([event for event in events if not isinstance(event, Cloud)])
    rows += [(e.stamp, "/livox/lidar", sweep_of(e)) for e in events if isinstance(e, Cloud)]
    with monkeypatch.context() as patch:  # the product's own store must not learn the type
        for module in bags, serialisation:
            patch.setattr(module, "ros2_types", lambda: STORE)
        return bags.write_mcap(path, sorted(rows, key=lambda row: row[0]), ros1)


@pytest.mark.parametrize("ros1", [False, True])
@pytest.mark.parametrize("frame", ["livox", "livox_frame"])
def test_sweeps_are_read_with_their_points_times(ros1, frame, tmp_path, monkeypatch):
    walk = box_room.walk(box_room.lidar, frames=4, frame=frame, duration=0.1)
    path = write(tmp_path / "a.mcap", walk, monkeypatch, ros1)
    events = open_recording(path, RecordingSettings()).events()
    read, sent = ([e for e in each if isinstance(e, Cloud)] for each in (events, walk))
    for got, expected in zip(read, sent, strict=True):
        assert (got.frame_id, got.stamp) == (frame, pytest.approx(expected.stamp, abs=1e-6))
        np.testing.assert_array_equal(got.points, expected.points)
        np.testing.assert_allclose(got.times, expected.times, atol=1e-6)


WHOLE = bytes(STORE.serialize_cdr(sweep_of(box_room.lidar(1.0, duration=0.1)), SWEEP))


def test_a_sweep_that_is_cut_short_is_refused():
    with pytest.raises(RecordingError, match="not a valid Livox CustomMsg"):
        livox_as_cloud(WHOLE[:-30], is_ros1=False)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(0, 60), st.binary(max_size=8), st.booleans())
def test_damage_is_refused_or_read_and_never_grows(at, noise, is_ros1):
    with suppress(RecordingError):
        cloud = livox_as_cloud(WHOLE[:at] + noise + WHOLE[at + len(noise) :], is_ros1)
        assert len(cloud) < 2 * len(WHOLE)
