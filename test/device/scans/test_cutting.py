import numpy as np
import pytest

from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame, LaserSweep
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.scans.cutting import ScanCutter
from comnsense_ros.device.scans.key_frames import MAX_CLOUD_POINTS, MAX_PIXELS

POINTS = np.ones((5, 3), np.float32)


def frame(stamp, x=0.0, y=0.0, z=1.4, epoch=0, reading=None):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return Frame(reading or Cloud(stamp, "lidar", POINTS), pose, epoch)


def cut(frames, is_live=False):
    cutter = ScanCutter("walk", DeviceSettings(), is_live)
    return [scan for scan in [*map(cutter.add, frames), cutter.finish()] if scan]


def test_a_long_walk_is_cut_into_scans_whose_traces_join():
    scans = cut(frame(1e9 + k / 10, x=k / 10) for k in range(200))
    assert [scan.trace.key.scan for scan in scans] == [0, 1, 2]
    assert [len(scan.trace.points) for scan in scans] == [2, 2, 2]
    assert scans[0].trace.points[-1] == pytest.approx(scans[1].trace.points[0])
    assert (scans[0].trace.times[0], scans[2].trace.times[-1]) == pytest.approx((0, 19.9))


@pytest.mark.parametrize(
    ("is_live", "halt", "begins"),
    [(False, 5, [0]), (True, 5, [0, 13]), (True, 8.25, [0, 16.5, 19])],
)
def test_a_live_scan_ends_once_where_its_sensor_comes_to_rest(is_live, halt, begins):
    scans = cut((frame(k / 2, x=min(k / 4, halt)) for k in range(120)), is_live)
    assert [scan.frames[0].reading.stamp for scan in scans] == begins
    assert scans[-1 - is_live].trace.points[-1, 0] == halt


def test_a_jump_starts_a_scan_and_leaves_no_trace_across_it():
    before, after = cut([frame(0), frame(1, x=1), frame(2, x=3, epoch=1), frame(3, x=4, epoch=1)])
    assert before.trace.points[:, 0].tolist() == [0, 1]
    assert after.trace.points[:, 0].tolist() == [3, 4]


def test_no_trace_crosses_a_pause_in_the_frames():
    before, after = cut([frame(0), frame(1, x=1.8), frame(20, x=5), frame(21, x=6)])
    assert (before.trace.points[:, 0].tolist(), after.trace.points[:, 0].tolist()) == (
        [0, 1.8],
        [5, 6],
    )


def test_no_scan_spans_two_storeys():
    scans = cut(frame(k, x=k / 20, z=k / 10) for k in range(31))
    assert max(np.ptp([f.pose[2, 3] for f in scan.frames]) for scan in scans) < 1


def test_a_sensor_at_rest_gives_few_key_frames():
    (scan,) = cut(frame(k / 30) for k in range(300))
    assert len(scan.frames) == 4


def test_large_frames_are_thinned_and_a_lidar_keeps_every_ring():
    image = DepthImage(
        0, "camera", np.ones((720, 1280), np.uint16), 1e-3, np.zeros((720, 1280, 2), np.float32)
    )
    rings = np.repeat((np.arange(4 * MAX_CLOUD_POINTS) % 64).astype(np.float32)[:, None], 3, 1)
    (scan,) = cut([frame(0, reading=image), frame(0, reading=Cloud(0, "lidar", rings))])
    small, sparse = (own.reading for own in scan.frames)
    assert small.depth.size <= MAX_PIXELS
    assert small.rays.shape[:2] == small.depth.shape
    assert (len(sparse.points), len(np.unique(sparse.points))) == (MAX_CLOUD_POINTS, 64)


def test_a_flat_cloud_is_a_2d_laser():
    bearings = np.linspace(-3, 3, 90)
    ring = np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], axis=1).astype(np.float32)
    shuffled = np.vstack([np.random.default_rng(0).permutation(ring), np.zeros((4, 3), np.float32)])
    (scan,) = cut([frame(0, reading=Cloud(0, "laser", shuffled))])
    assert isinstance(scan.frames[0].reading, LaserSweep)
    assert np.array_equal(scan.frames[0].reading.points, ring)
