from dataclasses import replace

import numpy as np
import pytest
import shapely
from support.walked import drawn, events_of, scans_of

from comnsense_ros.core.geometry import moved
from comnsense_ros.core.model.frames import Cloud, DepthImage, Frame, LaserSweep
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.report import WALL_HEIGHT
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.device import SEARCHES, DeviceSettings
from comnsense_ros.device.extraction.extractor import Extractor
from comnsense_ros.device.scans.cutting import Scan
from comnsense_ros.device.stage import Device

ROOM = shapely.box(0, 0, 4, 5)


@pytest.fixture(scope="module")
def scan():
    events = events_of(drawn({"room_1": ROOM}, {}), ["room_1"])
    return scans_of(Device("walker", "walk", Settings()), events)[0]


def test_the_tall_faces_of_a_furnished_room_are_its_walls(scan):
    report = Device("walker", "walk", Settings()).extract(scan)
    tall = [moved(face, report.pose) for face in report.faces if face.high >= WALL_HEIGHT]
    faces = shapely.MultiLineString([(face.start, face.end) for face in tall])
    assert report.floor_z == pytest.approx(0, abs=0.03)
    assert faces.difference(ROOM.exterior.buffer(0.04)).length < 0.5
    assert ROOM.exterior.difference(faces.buffer(0.04)).length < 1.8
    for face in report.faces:
        assert ROOM.contains(shapely.Point(report.pose.apply(face.middle + 0.1 * face.normal)))
    free = shapely.Polygon(report.pose.apply(report.free[0]))
    assert ROOM.buffer(0.05).contains(free)
    assert free.area > 0.8 * ROOM.area


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 1e30])
def test_frames_without_returns_give_an_empty_scan(value, search):
    points = np.full((50, 3), value, np.float32)
    image = DepthImage(0, "a", np.full((6, 8), value, np.float32), 1.0, np.zeros((6, 8, 2), "f4"))
    clouds = [Cloud(0, "b", points), LaserSweep(0, "c", points)]
    for reading in [image, *clouds, *(replace(own, points=points[:0]) for own in clouds)]:
        trace = Trace(ScanKey("walk", 0), np.zeros((1, 2)), np.zeros(1))
        guess = Hypothesis(trace.key, np.array([[(2.0, -1.0), (2.0, 1.0)], [(0, 0), (0, 0)]]))
        scan = Scan(trace, (Frame(reading, np.eye(4)),))
        found = Extractor(DeviceSettings(search)).extract(scan, guess)
        assert (found.faces, found.free) == ([], ())
        assert np.isfinite(found.floor_z)
