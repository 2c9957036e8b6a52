import numpy as np
import pytest
from support import box_room
from support.box_room import HIGH, LOW, START, base_at

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.frames import Frame
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.nodes.display.device_views import progress_markers
from comnsense_ros.nodes.display.markers import lift
from comnsense_ros.nodes.display.scan_preview import ScanPreview


def preview_of(events, is_watched=True):
    preview = ScanPreview(RecordingSettings())
    for event in events:
        preview.follow(event, None, is_watched)
    return preview


@pytest.mark.parametrize("sensor", [box_room.depth, box_room.sweep, box_room.lidar])
def test_the_device_and_its_walls_show_within_a_second(sensor):
    preview = preview_of(event for event in box_room.walk(sensor) if event.stamp < START + 1)
    assert preview.newest.pose[:2, 3] == pytest.approx(base_at(START + 0.8)[:2, 3], abs=0.2)
    points = np.concatenate([points for _, points in preview.shown])
    assert len(points) > 50
    assert np.abs(np.minimum(points - LOW[:2], HIGH[:2] - points).min(axis=1)).max() < 0.02


def test_nothing_is_kept_while_nobody_looks():
    assert preview_of(box_room.walk(), is_watched=False).shown == ()


def test_the_devices_own_poses_take_over():
    preview = preview_of(box_room.walk(box_room.sweep, frames=3))
    tracked = Frame(box_room.sweep(START), box_room.rigid((9, 0, 0)), world="map")
    preview.follow(box_room.sweep(START + 1), tracked, True)
    assert preview.shown[-1][0][0, 3] == 9


@pytest.mark.parametrize("with_points", [True, False])
def test_markers_follow_the_placement_and_can_leave_out_the_points(with_points):
    preview, placement = preview_of(box_room.walk(box_room.sweep, frames=9)), Pose2(10, 0, 0)
    drawn = progress_markers("a", preview, lambda at: lift(placement.apply(at), 0), with_points)
    by_name = {marker.ns: marker for marker in drawn}
    assert by_name["a position"].points[0].x == pytest.approx(preview.newest.pose[0, 3] + 10)
    assert by_name["a path"].points
    assert bool(by_name["a scan"].points) == with_points
