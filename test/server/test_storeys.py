from dataclasses import replace

import numpy as np
import pytest
from support.box_reports import box_report

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.report import PlacedScan
from comnsense_ros.server.storeys import split_storeys


def floor(height, scans=4, path=9.0, planar=False):
    trace = np.array([(0, 0), (path / 2, 0), (0, 0)])
    return [PlacedScan(replace(box_report(), trace=trace, planar=planar), Pose2(), height)] * scans


def split(*floors):
    storeys = split_storeys([scan for scans in floors for scan in scans])
    return [(pytest.approx(storey.elevation), len(storey.scans)) for storey in storeys]


def test_stairs_and_landings_belong_to_no_storey():
    stairs = [floor(height, 2, path=4) for height in np.arange(0.9, 4.3, 0.8)]
    assert split(floor(10), floor(0), *stairs, floor(5)) == [(0, 4), (5, 4), (10, 4)]


def test_a_few_steps_make_no_storey_and_lose_no_room():
    assert split(floor(-1.4), floor(-0.5, 2), floor(3)) == [(-1.4, 6), (3, 4)]


def test_one_room_makes_a_storey():
    assert split(floor(0), floor(3, 1), floor(6), floor(9, 1, path=2)) == [
        (0, 4), (3, 1), (6, 4), (9, 1),
    ]  # fmt: skip


def test_a_busy_half_level_does_not_press_two_storeys_into_one():
    assert split(floor(0), floor(1.4, 9), floor(3)) == [(0, 13), (3, 4)]


@pytest.mark.parametrize("mount", [0.2, 1.0, 2.2])
def test_a_laser_stands_on_the_floor_below_it(mount):
    assert split(floor(0), floor(mount, 9, planar=True), floor(3)) == [(0, 13), (3, 4)]


def test_lasers_alone_give_storeys_too():
    assert split(floor(0), floor(3.3, planar=True), floor(6.3, planar=True)) == [
        (0, 4), (3.3, 4), (6.3, 4),
    ]  # fmt: skip
