"""Whatever the server accepts, it must be able to plan."""

from dataclasses import replace

import numpy as np
import pytest
from support.box_reports import box_report

from comnsense_ros.core import wire
from comnsense_ros.core.settings import Settings
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.server.store.intake import Status

ODDITIES = {
    "no faces": {"faces": ()},
    "one face": {"faces": box_report().faces[:1]},
    "no free floor": {"free": ()},
    "rings with no area": {"free": (np.zeros((3, 2)), np.array([(0, 0), (1, 0), (2, 0)]))},
    "a trace that stands still": {"trace": np.ones((3, 2))},
    "a trace of the longest reach": {"trace": np.array([(0, 0), (99, 0)])},
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_odd_report_leaves_the_other_room_standing(oddity):
    leaving = replace(box_report(), trace=np.array([(0, 0), (-4, 0)]))
    odd = replace(box_report(scan=1, x=14.2), **ODDITIES[oddity])
    with Aggregator(None, None, Settings()) as survey:
        for report in leaving, odd:
            assert survey.submit(wire.encode_report(report)).status == Status.STORED
        (level,) = survey.outcome().plan.levels
    assert level.rooms[0].outline.area == pytest.approx(20, abs=1)
