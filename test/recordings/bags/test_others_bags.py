import numpy as np
import pytest

from comnsense_ros.cli.main import main
from comnsense_ros.recordings.bags.bag_recording import inventory_of
from comnsense_ros.recordings.messages.depth_images import compressed_pixels, raw_pixels
from comnsense_ros.recordings.messages.point_clouds import decode_cloud

REFUSED = {
    "ccny_v1_2.bag": ["before 2010"],
    "evo_nav2_turtlebot.mcap": ["no range data", "can only add"],
    "evo_tf_ros2": ["no range data", "can only add"],
    "moveit_rgbd_cloud.bag": ["no poses", "needs at least odometry", "(PointCloud2)"],
    "spot_compressedDepth.bag": ["no CameraInfo", "no poses"],
    "spot_raw.bag": ["no CameraInfo", "no poses"],
    "webviz_bz2_old_tf.bag": ["no range data", "can only add"],
    "zstd_file_compression": ["no range data", "/topic (String)"],
    "zstd_message_compression": ["no range data", "/topic (String)"],
}


def first_message(path, topic):
    return next(inventory_of(path).topics[topic].messages())


@pytest.mark.parametrize("name", REFUSED)
def test_one_line_names_what_a_bag_holds_and_lacks(name, shared_data, tmp_path, capsys):
    assert main(["map", str(shared_data / "bags" / name), "-o", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert all(words in line for words in [name.partition(".")[0], *REFUSED[name]])
    assert not (tmp_path / "out/plan.json").exists()


@pytest.mark.parametrize("name", ["ccny_hokuyo_old.bag", "ouster_ros1_profile.mcap"])
def test_a_laser_or_lidar_needs_no_poses(name, shared_data, tmp_path, capsys):
    assert main(["map", str(shared_data / "bags" / name), "-o", str(tmp_path / "out")]) == 0
    assert "has no poses; tracked" in capsys.readouterr().err


def test_the_spot_frame_decodes_the_same_both_ways(shared_data):
    topic = "/spot/depth/frontleft/image"
    raw = raw_pixels(first_message(shared_data / "bags/spot_raw.bag", topic))
    packed = first_message(
        shared_data / "bags/spot_compressedDepth.bag", f"{topic}/compressedDepth"
    )
    assert np.count_nonzero(raw) > 10_000
    np.testing.assert_array_equal(compressed_pixels(packed), raw)


def test_an_ouster_sweep_agrees_with_its_own_ranges_and_rate(shared_data):
    message = first_message(shared_data / "bags/ouster_ros1_profile.mcap", "/os1_cloud_node/points")
    cloud = decode_cloud(message, 0.0, "")
    offset = next(field.offset for field in message.fields if field.name == "range")
    ranges = np.ndarray(len(cloud.points), "<u4", message.data, offset, message.point_step) / 1000
    np.testing.assert_allclose(np.linalg.norm(cloud.points, axis=1), ranges, atol=0.05)
    assert np.ptp(cloud.times) == pytest.approx(0.1, abs=0.005)
