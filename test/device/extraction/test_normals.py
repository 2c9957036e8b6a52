import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.samples import Samples
from comnsense_ros.device.scans.range_views import view_of
from comnsense_ros.recordings.messages.cameras import pinhole_rays

RAYS = pinhole_rays(67, 45, 60, 60, 33, 22)


def sampled(depth, turn=None):
    pose = np.eye(4)
    pose[:3, :3] = np.eye(3) if turn is None else turn
    image = DepthImage(0.0, "camera", depth.astype(np.float32), 1.0, RAYS)
    view = view_of(image, pose[:3].astype(np.float32))
    samples = Samples([view], DeviceSettings(samples_per_frame=depth.size), stride=3)
    samples.examine(np.arange(depth.size))
    return samples


@settings(deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.floats(-0.6, 0.6), st.floats(-0.6, 0.6), st.floats(0.5, 4))
def test_a_planes_samples_lie_on_it_and_have_its_normal(seed, x, y, distance):
    turn = Rotation.random(random_state=seed).as_matrix()
    samples = sampled(distance / (RAYS @ (x, y) + 1), turn)
    away = turn @ (x, y, 1)
    np.testing.assert_allclose(samples.points @ away, distance, rtol=1e-4)
    known = samples.normals.any(axis=1)
    assert known.mean() > 0.9
    assert samples.normals[known] @ away / np.linalg.norm(away) == pytest.approx(-1, abs=1e-3)


def test_a_line_has_no_normals_and_the_rest_is_blank():
    depth = np.zeros(RAYS.shape[:2])
    depth[20] = 2
    samples = sampled(depth)
    assert not samples.normals.any()
    assert samples.examined == 67 == len(samples.points) - samples.blank_starts[-1]


def test_a_thicket_has_few_normals():
    depth = np.random.default_rng(0).uniform(1.9, 2.1, RAYS.shape[:2])
    assert sampled(depth).normals.any(axis=1).mean() < 0.15
