import numpy as np
import pytest
import shapely
from support import box_room
from support.walked import drawn, events_of, placed_scans, plan_of

from comnsense_ros.core.model.frames import Cloud, Frame
from comnsense_ros.core.model.report import wall_height
from comnsense_ros.core.model.trace import ScanKey, Trace
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.extractor import Extractor
from comnsense_ros.device.scans.cutting import Scan


def test_a_walk_gives_the_ceiling_the_windows_and_the_column():
    room = shapely.box(0, 0, 5, 5) - shapely.box(2.2, 2.2, 2.7, 2.7)
    events = events_of(drawn({"room_1": room}, {}), ["room_1"], clutter=0.0, ceiling=3.1)
    (level,) = plan_of(placed_scans(events)).levels
    assert level.spaces[0].ceiling_height == pytest.approx(3.1, abs=0.03)
    assert (len(level.windows), level.doors) == (8, ())
    assert np.median(
        [(one.sill, one.head or 2.2) for one in level.windows], axis=0
    ) == pytest.approx((0.9, 2.2), abs=0.1)
    (column,) = (one for one in level.fixtures if one.kind == "column")
    assert column.outline.bounds == pytest.approx((2.2, 2.2, 2.7, 2.7), abs=0.05)


@pytest.mark.parametrize("height", [1.5, 2.8, 5.0])
def test_desks_are_not_the_floor_from_any_height(height):
    rays = np.random.default_rng(0).normal(size=(20_000, 3))
    rays[:, 2] = -np.abs(rays[:, 2]) - 0.8
    on_desks, on_floor = (rays * (drop / -rays[:, 2:]) for drop in (height - 0.75, height))
    points = np.where(on_desks[:, :1] % 2 < 1.2, on_desks, on_floor).astype(np.float32)
    frame = Frame(Cloud(0.0, "lidar", points), box_room.rigid((0, 0, height)))
    scan = Scan(Trace(ScanKey("a", 0), np.zeros((1, 2)), np.zeros(1)), (frame,))
    assert Extractor(DeviceSettings()).extract(scan).floor_z == pytest.approx(0, abs=0.02)


def test_what_counts_as_a_wall_follows_the_ceiling():
    assert [wall_height(ceiling) for ceiling in (None, 2.2, 8.0)] == [2.25, 2.0, 2.25]
    assert wall_height(8.0, overlooked=True) > 3.2
