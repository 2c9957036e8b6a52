import numpy as np

from comnsense_ros.device.heights.ceiling import ceiling_patches


def test_a_sparse_pass_needs_fewer_samples_for_a_patch_but_more_than_one():
    points = np.array([(0.2, 0.2, 5.0), (0.6, 0.4, 5.01)])
    assert not len(ceiling_patches(points, 1.0)) and not len(ceiling_patches(points[:1], 1.0, 9))
    assert len(ceiling_patches(points, 1.0, stride=5)) == 1
