import numpy as np
import pytest
from support.box_reports import box_report

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.report import PlacedScan
from comnsense_ros.server.storeys import split_storeys


def floor(height, scans=4):
    return [PlacedScan(box_report(scan=k), Pose2(8.0 * k), height) for k in range(scans)]


def test_stairs_and_landings_belong_to_no_storey():
    stairs = [scan for height in np.arange(0.9, 4.3, 0.8) for scan in floor(height, 1)]
    storeys = split_storeys([*floor(10), *floor(0), *stairs, *floor(5)])
    assert [storey.elevation for storey in storeys] == pytest.approx([0, 5, 10])
    assert [len(storey.scans) for storey in storeys] == [4, 4, 4]


def test_a_few_steps_make_no_storey():
    (storey,) = split_storeys([*floor(-1.4), *floor(-0.9, 2)])
    assert (storey.elevation, len(storey.scans)) == (-1.4, 6)
