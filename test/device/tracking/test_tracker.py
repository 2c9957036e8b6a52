import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.box_room import rigid

from comnsense_ros.core.model.frames import Cloud, Frame, LaserSweep
from comnsense_ros.device.tracking.outlines import outline_of
from comnsense_ros.device.tracking.tracker import Tracker

BEARINGS = np.radians(np.arange(-90, 90.0))
BEAMS = np.c_[np.cos(BEARINGS), np.sin(BEARINGS), 0 * BEARINGS]


def corridor(length, bare_from=math.inf):
    """Walls 2 m apart, with a pier every few metres up to `bare_from`."""
    rng = np.random.default_rng(3)
    walls = [((-5, side), (length + 30, side)) for side in (-1, 1)]
    for x in np.cumsum(rng.uniform(1, 3.5, int(length))):
        side = rng.choice([-1, 1])
        walls += [((x, side), (x, 0.6 * side))] * bool(x < bare_from)
    return np.array(walls, float)


def sweep(walls, pose, stamp, rng):
    rays, starts = (BEAMS @ pose[:3, :3].T)[:, None, :2], walls[:, 0] - pose[:2, 3]
    spans = walls[:, 1] - walls[:, 0]

    def cross(a, b):
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]

    with np.errstate(divide="ignore", invalid="ignore"):
        ranges, along = np.array([cross(starts, spans) + 0 * rays[..., 0], cross(starts, rays)])
        ranges, along = ranges / cross(rays, spans), along / cross(rays, spans)
    ranges = np.where((ranges > 0) & (along >= 0) & (along <= 1), ranges, np.inf).min(axis=1)
    ranges = np.where(ranges < 10, ranges + rng.normal(0, 0.01, len(ranges)), np.nan)
    return LaserSweep(stamp, "laser", (BEAMS * ranges[:, None]).astype(np.float32))


def drive(tracker, walls, metres):
    """Sweeps are a metre apart. The odometry is 8% too long, and pulls 4 degrees a metre."""
    rng, believed, last = np.random.default_rng(0), np.eye(4), np.eye(4)
    for x in range(metres):
        true = rigid((x, 0, 0), z=15 * math.sin(x))
        step, last = np.linalg.inv(last) @ true, true
        step[:2, 3] *= 1.08
        believed = (
            believed @ step @ rigid(rng.normal(0, [0.02, 0.02, 0]), z=rng.normal(4, 2) * (x > 0))
        )
        yield tracker.locate(Frame(sweep(walls, true, 2.0 * x, rng), believed))


def test_poor_odometry_is_mended_and_its_learned_scale_crosses_a_bare_corridor():
    frames = list(drive(Tracker(has_odometry=True), corridor(70, bare_from=45), 70))
    places = np.array([frame.pose[:2, 3] for frame in frames])
    assert places[40] == pytest.approx((40, 0), abs=0.4)
    assert math.dist(places[48], places[68]) == pytest.approx(20, abs=0.5)
    amid_piers, bare = (
        frames[b].drift.shift - frames[a].drift.shift for a, b in ((20, 40), (48, 68))
    )
    assert bare > 2 * amid_piers


def test_memory_does_not_grow_with_the_way():
    tracker = Tracker(has_odometry=True)
    sizes = [
        len(pickle.dumps(tracker))
        for x, _ in enumerate(drive(tracker, corridor(200), 200))
        if x in (80, 199)
    ]
    assert sizes[1] - sizes[0] < 50_000


@given(
    arrays(np.float32, (40, 3), elements=st.floats(width=32)), st.sampled_from([Cloud, LaserSweep])
)
def test_any_points_give_a_finite_outline_that_faces_the_sensor(points, kind):
    with np.errstate(invalid="ignore"):
        surfels = outline_of(Frame(kind(0.0, "sensor", points), np.eye(4))).surfels
    assert np.isfinite(surfels).all()
    assert ((surfels[:, :2] * surfels[:, 2:4]).sum(axis=1) < 0.5).all()
