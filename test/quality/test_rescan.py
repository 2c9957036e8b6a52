import pytest
from support.far_wall import record_far_and_near

from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.survey import map_recordings


def advice_at(place, outcome):
    return [q.reason for q in outcome.plan.levels[0].queries if q.area.distance(place) < 0.3]


@pytest.mark.parametrize(("depth", "noise", "seed"), [(5.5, 1.0, 0), (7.5, 0.3, 4)])
def test_a_wall_seen_from_afar_is_asked_for_until_someone_goes_closer(tmp_path, depth, noise, seed):
    camera = DepthCamera(max_range=10.0, noise=noise)
    far, near, wall = record_far_and_near(tmp_path, depth, seed, camera)
    (advice,) = advice_at(wall, map_recordings(far, tmp_path / "survey", parallel=False))
    assert "sparse: go closer" in advice
    assert advice_at(wall, map_recordings(near, tmp_path / "survey", parallel=False)) == []
