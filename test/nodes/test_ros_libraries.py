"""NumPy and SciPy stand where these two libraries usually do, so they must agree with them."""

import numpy as np
import pytest
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses import rigid
from comnsense_ros.device.poses.transforms import TransformBuffer
from comnsense_ros.recordings.messages.point_clouds import decode_cloud


@pytest.mark.parametrize("seed", range(5))
def test_clouds_decode_as_sensor_msgs_py_reads_them(seed):
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    rng = np.random.default_rng(seed)
    datatype = (PointField.FLOAT32, PointField.FLOAT64)[seed % 2]
    order = rng.permutation(["x", "y", "z", "intensity"]).tolist()
    fields = [
        PointField(name=name, offset=8 * place, datatype=datatype, count=1)
        for place, name in enumerate(order)
    ]
    rows = rng.uniform(-9, 9, (50, 4))
    rows[3] = np.nan
    cloud = point_cloud2.create_cloud(Header(frame_id="lidar"), fields, rows.tolist())
    theirs = point_cloud2.read_points(cloud, ["x", "y", "z"])
    expected = np.column_stack([theirs[name] for name in "xyz"]).astype(np.float32)
    np.testing.assert_array_equal(decode_cloud(cloud, 0.0, "lidar").points, expected)


@pytest.mark.parametrize("seed", range(5))
def test_poses_chain_and_interpolate_as_in_tf_transformations(seed):
    tf = pytest.importorskip("tf_transformations")
    rng = np.random.default_rng(seed)
    angles, shifts = rng.uniform(-3, 3, (2, 3)), rng.uniform(-1, 1, (2, 3))
    early, mount = (tuple(tf.quaternion_from_euler(*row)) for row in angles)
    late = tuple(tf.quaternion_from_euler(*(angles[0] + 0.1)))
    buffer = TransformBuffer(RecordingSettings())
    buffer.add(Transform(0.0, "base_link", "lidar", tuple(shifts[1]), mount, static=True))
    buffer.add(Transform(1.0, "map", "base_link", tuple(shifts[0]), early))
    buffer.add(Transform(1.4, "map", "base_link", tuple(shifts[0] + 0.2), late))
    expected = tf.concatenate_matrices(
        tf.translation_matrix(shifts[0] + 0.05),
        tf.quaternion_matrix(tf.quaternion_slerp(early, late, 0.25)),
        tf.translation_matrix(shifts[1]),
        tf.quaternion_matrix(mount),
    )
    pose = buffer.chain("lidar").pose_at(1.1)
    np.testing.assert_allclose(rigid.as_matrix(pose), expected, atol=1e-4)
    inverse = rigid.as_matrix(rigid.inverse(pose))
    np.testing.assert_allclose(inverse, tf.inverse_matrix(expected), atol=1e-4)
