import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation
from shapely import box

from comnsense_ros.core.model.plan import Door, Level, Plan, Space
from comnsense_ros.evaluation.clouds import registered_cloud
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.evaluation.sensors import DepthCamera, Laser

EAST, WEST = 0.0, np.pi


def two_rooms(offset=0.0, **options):
    """A hallway-less pair, 4 m square each, with a wide door in the 20 cm wall at x = 4."""
    west, east = (box(offset + x, 0, offset + x + 4, 4) for x in (0, 4.2))
    door = Door((offset + 4.1, 1.3), (offset + 4.1, 2.7), "door", ("west", "east"))
    level = Level(0, 0.0, (Space("west", "room", west), Space("east", "room", east)), doors=(door,))
    return Scene(Plan("map", (level,)), clutter=0, **options)


def read(scene, sensor, position, yaw):
    pose = np.eye(4)
    pose[:3, :3] = (Rotation.from_euler("z", yaw) * Rotation.from_quat(sensor.mount)).as_matrix()
    pose[:3, 3] = position
    return sensor.read(scene.caster, pose, 0.0, np.random.default_rng(0))


def ahead(scene, position, yaw):
    return read(scene, DepthCamera(17, 17, max_range=10, noise=0), position, yaw).depth[8, 8]


@pytest.mark.parametrize("offset", [0.0, 500_000.0])
def test_walls_lintels_doors_and_windows(offset):
    scene, x = two_rooms(offset), offset + 2
    assert ahead(scene, (x, 0.5, 1.5), EAST) == 2000
    assert ahead(scene, (x, 2, 2.3), EAST) == 2000, "the lintel"
    assert ahead(scene, (x, 2, 0.5), EAST) == 6200, "through the open door"
    assert ahead(two_rooms(offset, closed=["east"]), (x, 2, 0.5), EAST) == 2080, "the recessed leaf"
    assert ahead(scene, (x, 2, 1.5), WEST) == 0, "the window"
    assert ahead(scene, (x, 2, 0.5), WEST) == 2000, "below its sill"


def test_range_noise_grows_with_the_square_of_the_distance():
    scene, camera = two_rooms(closed=["east"]), DepthCamera(field_of_view=0.1)
    spreads = []
    for distance in (1.0, 3.0):
        depth = read(scene, camera, (4 - distance, 0.6, 1.5), EAST).depth / 1000
        assert 0 < np.mean(depth == 0) < 0.01
        assert depth[depth > 0].mean() == pytest.approx(distance, abs=0.003)
        spreads.append(depth[depth > 0].std())
    assert spreads == pytest.approx([0.0025, 9 * 0.0025], rel=0.15)


def test_pixels_fly_between_a_jamb_and_the_wall_behind():
    def in_mid_air(noise):
        camera = DepthCamera(field_of_view=0.1, max_range=8, noise=noise)
        depth = read(two_rooms(), camera, (2, 1.3, 0.5), EAST).depth
        return np.sum((depth > 2500) & (depth < 5500))

    assert in_mid_air(0) == 0
    assert in_mid_air(1) > 5


def test_a_laser_s_points_lie_on_the_walls():
    points = read(two_rooms(closed=["east"]), Laser(), (1, 1, 0.3), 0.0).points
    distances = shapely.distance(shapely.points(points[:, :2] + 1), box(0, 0, 4, 4).boundary)
    assert np.median(distances) < 0.01
    assert distances.max() < 0.12


def test_a_registered_cloud_spans_its_room():
    cloud = registered_cloud(two_rooms(closed=["east"]), ["west"], spacing=0.1)
    assert cloud.min(axis=0) == pytest.approx((0, 0, 0), abs=0.03)
    assert cloud.max(axis=0) == pytest.approx((4.08, 4, 2.7), abs=0.03)
