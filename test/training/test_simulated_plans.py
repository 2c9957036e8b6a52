"""The plan's invariants, on seeded surveys of generated buildings."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely
from support.walked import plan_of

from benchmarks.soundness import soundness
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.trace import ScanKey
from training.layouts import flat, office
from training.scene import Scene
from training.sensors import SENSORS, Survey


@pytest.mark.parametrize(("seed", "sensor"), list(enumerate(SENSORS)))
@pytest.mark.parametrize("layout", [flat, office])
def test_any_survey_gives_a_closed_building_that_nobody_walked_through(layout, seed, sensor):
    rng = np.random.default_rng(seed)
    survey = Survey(rng, Scene(rng, layout(rng), rng.uniform(0, 1.5)), sensor)
    world = Pose2(*rng.uniform(-4e6, 4e6, 2), rng.uniform(0, 6))
    scans = [
        replace(scan, pose=world @ scan.pose, report=replace(scan.report, key=ScanKey("a", k)))
        for k, scan in enumerate(survey.scans())
    ]
    (level,) = plan_of(scans).levels
    level.graph.validate()
    assert soundness(level)["enclosed"] == 1
    assert all((a.outline & b.outline).area < 0.05 for a, b in combinations(level.spaces, 2))
    spaces = {space.id for space in level.spaces}
    assert all(way.connects and spaces >= {*way.connects} for way in level.doors + level.openings)
    if len(trace := scans[0].pose.apply(scans[0].report.trace)) > 1:
        walls = [wall.ends for wall in level.walls if wall.length > 1]
        assert not shapely.MultiLineString(walls).crosses(shapely.LineString(trace))
