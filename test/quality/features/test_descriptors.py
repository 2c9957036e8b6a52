import math

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.range_frames import covered, wall

from comnsense_ros.quality.features import descriptors as d
from comnsense_ros.quality.features.range_image import project
from comnsense_ros.quality.model import FEATURES

seeds = st.integers(0, 2**32 - 1)


def middle_patch(frame, radius=0.3, at=(0, 0)):
    image = project(frame)
    cell = np.nanargmin(np.linalg.norm(image.cells[:, :2] - at, axis=1))
    return d.describe(image, np.array([cell]), radius)[0]


def test_there_are_232_values_in_the_papers_order():
    parts = d.FPFH, d.SPIN_IMAGE, d.SPECTRAL, d.ORIENTATION, d.BOUNDING_BOX
    assert [part.stop - part.start for part in parts] == [16, 208, 3, 2, 3]
    assert len(middle_patch(wall())) == d.LENGTH == FEATURES == 232


def test_a_flat_disc_has_the_values_of_a_flat_disc():
    values = middle_patch(wall(1.5))
    spin = values[d.SPIN_IMAGE].reshape(d.LAYERS, d.RINGS) ** 2
    assert spin[7] == pytest.approx(1 / d.RINGS, rel=0.2)
    assert not values[d.LOST_BEAMS].any()
    assert values[d.SPECTRAL] == pytest.approx((0, 0, 0.25), abs=0.01)
    assert values[d.ORIENTATION][0] == pytest.approx(0, abs=0.01)
    assert values[d.BOUNDING_BOX] == pytest.approx((1, 1, 0), abs=0.03)


def test_the_fpfh_counts_grow_with_the_density():
    near, far = (np.expm1(middle_patch(wall(distance))[d.FPFH]).sum() for distance in (2, 4))
    assert 3.5 < near / far < 5.5


def test_half_the_beams_are_lost_on_a_holes_rim_and_none_on_an_objects_edge():
    rim = middle_patch(covered(wall(), 0.4, 0.6, math.nan), at=(0.4, 0))
    edge = middle_patch(covered(wall(4.0), 0.4, 0.6, 2.0), at=(0.39, 0))
    assert (rim[d.LOST_BEAMS] ** 2).sum() == pytest.approx(0.47, abs=0.08)
    assert not edge[d.LOST_BEAMS].any()


def test_the_pair_angles_rebuild_open3ds_fpfh():
    o3d = pytest.importorskip("open3d")
    random = np.random.default_rng(0)
    points, normals = random.random((40, 3)), Rotation.random(40, 0).apply([0, 0, 1.0])
    simple = np.zeros((40, 3, 11))
    for i, j in zip(*np.nonzero(1 - np.eye(40)), strict=True):
        angles = d.pair_angles(*map(tuple, (points[i], normals[i], points[j], normals[j])))
        bins = (np.divide(angles, (math.pi, 1, 1)) + 1) / 2 * 11
        simple[i, range(3), bins.astype(int)] += 100 / 39
    nearness = 1 / (((points[:, None] - points) ** 2).sum(axis=2) + np.diag([np.inf] * 40))
    ours = (np.eye(40) + nearness / nearness.sum(axis=1, keepdims=True)) @ simple.reshape(40, 33)

    cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))
    cloud.normals = o3d.utility.Vector3dVector(normals)
    theirs = o3d.pipelines.registration.compute_fpfh_feature(
        cloud, o3d.geometry.KDTreeSearchParamRadius(2.0)
    )
    assert ours == pytest.approx(np.asarray(theirs.data).T, abs=1e-6)
