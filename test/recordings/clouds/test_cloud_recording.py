import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation
from support.box_room import Y_UP, rigid
from support.clouds import FAR, OFFICE, ROOM, box, findings_of, opened, placed, without, write

from comnsense_ros.core.errors import RecordingError


def heights_of(recording):
    """Of the ceiling and of the desk, above the floor."""
    (tile,) = recording.events()
    heights = tile.surfels.centres[tile.surfels.is_level, 2].round(2)
    return heights.max(), np.median(heights[(heights > 0.5) & (heights < 1)])


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda points: points * 1000, "millimetres"),
        (lambda points: points * 100, "centimetres"),
        (lambda points: points @ rigid(x=3)[:3, :3].T, "tilted by 3.0"),
        (lambda points: points @ rigid(y=37)[:3, :3].T, "tilted by 37.0"),
        (lambda points: points @ Y_UP[:3, :3].T, "has y up"),
        (lambda points: points * (1, -1, -1), "has -z up"),
        (lambda points: np.r_[points, [[1e6, 0, 0], [np.nan, 0, 0]]], ""),
    ],
)
def test_units_axes_and_strays_are_mended(change, note, tmp_path):
    recording = opened(write(tmp_path / "a.xyz", change(OFFICE)))
    assert heights_of(recording) == pytest.approx((2.6, 0.75), abs=0.011)
    assert note in " ".join(recording.notes)


@pytest.mark.parametrize("seed", range(6))
def test_up_is_found_at_any_angle(seed, tmp_path):
    turned = Rotation.random(random_state=seed).apply(OFFICE)
    assert heights_of(opened(write(tmp_path / "a.ply", turned))) == pytest.approx(
        (2.6, 0.75), abs=0.011
    )


@pytest.mark.parametrize("height", [2.4, 2.5, 2.6, 2.7, 3.0])
def test_an_empty_building_is_not_turned_over(height, tmp_path):
    rooms = np.r_[box([-3, -2, 0], [0, 2, height]), box([0.14, -2, 0], [3, 2, height])]
    path = write(tmp_path / "a.ply", without(rooms, (-0.1, -0.45, 0.01), (0.2, 0.45, 2.05)))
    assert opened(path).notes == []


def test_up_is_asked_for_where_the_scene_cannot_tell(tmp_path):
    path = write(tmp_path / "a.ply", box([-1.3, -6, -5], [1.3, 6, 5], 0.15))
    with pytest.raises(RecordingError, match="give --up, most likely x"):
        opened(path)
    assert opened(path, up="x").cloud.floors == pytest.approx([-1.3], abs=0.05)


def test_the_origin_changes_nothing(tmp_path):
    noisy = OFFICE + np.random.default_rng(0).normal(0, 0.01, OFFICE.shape)
    near, far = (findings_of(write(tmp_path / "a.ply", noisy + shift)) for shift in (0, FAR))
    assert [found.faces for found in near] == [found.faces for found in far]
    assert near[0].free[0].tolist() == far[0].free[0].tolist()


def test_a_floor_that_was_not_seen_lies_under_the_desks(tmp_path):
    tops = box([-2, -1.5, 0.7], [2, 1.5, 0.75])
    points = without(np.r_[ROOM, tops], (-9, -9, -1), (9, 9, 0.05))
    (found,) = findings_of(write(tmp_path / "a.ply", points))
    assert found.floor_z == pytest.approx(0, abs=0.15)
    assert not len(found.ceiling)


def test_a_trajectory_marks_the_doors_that_it_passes(tmp_path):
    rooms = without(np.r_[ROOM, np.add(ROOM, (5.2, 0, 0))], (2, -0.45, 0.01), (3, 0.45, 2.05))
    path = tmp_path / "poses.txt"
    path.write_text("".join(f"{n} {n - 1.5} 0.1 0 0 0 0 1\n" for n in range(8)))
    findings = findings_of(write(tmp_path / "a.ply", rooms), trajectory=str(path))
    assert [door.kind.name for door in placed(findings, "openings")] == ["WALKED"] * 2
    with pytest.raises(RecordingError, match="trajectory lies outside"):
        opened(write(tmp_path / "a.ply", ROOM + 50), trajectory=str(path))


def test_a_gallery_has_its_floor_its_void_and_its_stairs(tmp_path):
    hall = box([0, 0, 0], [9, 5, 5.6])
    slab = box([0, 0, 2.6], [4, 5, 2.9])
    treads = [
        box([4 + 0.27 * n, 0, 2.71 - 0.18 * n], [4.27 + 0.27 * n, 1, 2.72 - 0.18 * n], 0.05)
        for n in range(15)
    ]
    lower, upper, stairs = findings_of(
        write(tmp_path / "a.ply", np.concatenate([hall, slab, *treads]))
    )
    assert (lower.floor_z, upper.floor_z) == pytest.approx((0, 2.9), abs=0.02)
    gallery = shapely.Polygon(upper.pose.apply(*upper.free))
    assert gallery.contains(shapely.box(0.3, 0.3, 3.7, 4.7))
    assert not gallery.intersects(shapely.box(4.6, 1.8, 9, 5))
    over_void = lower.pose.apply(lower.ceiling[:, :2])[:, 0] > 4.5
    assert np.median(lower.ceiling[over_void, 2]) == pytest.approx(5.6, abs=0.02)
    assert stairs.path_heights[[0, -1]] == pytest.approx((0, 2.9), abs=0.02)
    assert stairs.pose.apply(stairs.path[[0, -1]]) == pytest.approx(
        np.array([(7.8, 0.5), (4.2, 0.5)]), abs=0.4
    )


@pytest.mark.parametrize("height", [20, 295])
def test_levelling_leaves_a_cloud_where_its_points_are(height, tmp_path):
    points = OFFICE @ rigid(x=1)[:3, :3].T + (30, 0, height)
    cloud = opened(write(tmp_path / "a.xyz", points)).cloud
    middle = cloud.pose.apply(cloud.surfels.centres[:, :2]).mean(axis=0)
    assert middle == pytest.approx(points[:, :2].mean(axis=0), abs=0.03)
    assert cloud.floors[0] + cloud.elevation == pytest.approx(height, abs=0.03)


def test_levelling_can_be_turned_off(tmp_path):
    recording = opened(write(tmp_path / "a.xyz", OFFICE @ rigid(x=2)[:3, :3].T), levelling=False)
    surfels = recording.cloud.surfels
    slopes = np.degrees(np.arccos(np.abs(surfels.normals[surfels.is_level, 2])))
    assert (np.median(slopes), recording.notes) == (pytest.approx(2, abs=0.1), [])
