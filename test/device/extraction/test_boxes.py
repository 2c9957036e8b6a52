"""A camera 1.4 m up looks at a wall 6 m away, with or without a row of cupboards before it."""

import numpy as np
import pytest

from comnsense_ros.core.model.frames import DepthImage, Frame
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.extractor import Extractor
from comnsense_ros.device.scans.cutting import Scan
from comnsense_ros.recordings.messages.cameras import pinhole_rays

RAYS = pinhole_rays(320, 240, 260, 260, 159.7, 119.7)
AHEAD = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1.4], [0, 0, 0, 1.0]])
KEY = ScanKey("walk", 0)


def searched(search, guessed_at, cupboards=0.0, frames=10, samples=1000):
    rise = -RAYS[..., 1]
    depth = np.minimum(6.0, np.where(rise > 0, 1.3, -1.4) / rise)
    depth[(depth > 5.4) & (1.4 + 5.4 * rise < cupboards)] = 5.4
    frame = Frame(DepthImage(0.0, "camera", depth.astype(np.float32), 1.0, RAYS), AHEAD)
    scan = Scan(Trace(KEY, np.zeros((1, 2)), np.zeros(1)), (frame,) * frames)
    guess = Hypothesis(KEY, np.array([[(guessed_at, -4.0), (guessed_at, 4.0)]]))
    return Extractor(DeviceSettings(search, samples_per_frame=samples)).extract(scan, guess)


def wall_found(found):
    return sum(one.length for one in found.faces if abs(found.pose.apply(one.middle)[0] - 6) < 0.02)


@pytest.mark.parametrize(("drift", "width"), [(0.0, 1.2), (-1.2, 3.6), (2.0, 5.2)])
def test_a_box_widens_until_it_holds_its_wall_and_the_points_say_where_that_is(drift, width):
    found = searched("hypothesis", 6 + drift)
    corners, held = found.boxes.outlines()
    assert held.all() and np.ptp(found.pose.apply(corners)[..., 0]) == pytest.approx(width)
    assert wall_found(found) == pytest.approx(sum(one.length for one in found.faces))
    assert wall_found(found) > 7


def test_only_a_guided_search_finds_a_wall_that_no_box_reaches():
    confined, guided = searched("hypothesis", 2.0), searched("guided", 2.0)
    assert not confined.faces and not confined.boxes.held.any()
    assert wall_found(guided) > 7


def test_a_guided_search_finds_a_thinly_sampled_wall_above_cupboards_from_fewer_points():
    guided, everywhere = (searched(way, 6.3, 1.9, 1, 300) for way in ("guided", "everywhere"))
    assert wall_found(guided) > 7 and not wall_found(everywhere)
    assert guided.examined < everywhere.examined
