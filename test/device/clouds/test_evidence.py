import numpy as np
import pytest
import shapely
from support.clouds import ROOM, box, findings_of, opened, placed, without, write

from comnsense_ros.core.model.report import OpeningKind
from comnsense_ros.device.clouds.coverage import wall_coverage

TWO_ROOMS = np.r_[ROOM, np.add(ROOM, (5.15, 0, 0))]
RNG = np.random.default_rng(0)


def free_floor(findings):
    floor = shapely.Polygon()
    for found in findings:
        for ring in sorted(
            map(found.pose.apply, found.free), key=lambda r: -shapely.Polygon(r).area
        ):
            part = shapely.Polygon(ring)
            floor = floor | part if part.exterior.is_ccw else floor - part
    return floor


def test_each_face_of_a_thin_wall_is_seen_from_its_own_room(tmp_path):
    faces = placed(findings_of(write(tmp_path / "a.ply", TWO_ROOMS)), "faces")
    middle = sorted(
        (f.middle[0], f.normal[0]) for f in faces if abs(f.middle - (2.6, 0)).max() < 0.3
    )
    assert np.array(middle) == pytest.approx(np.array([(2.5, -1), (2.65, 1)]), abs=0.01)


def test_a_doorway_has_its_width_and_head(tmp_path):
    points = without(TWO_ROOMS, (2, -0.45, 0.01), (3, 0.45, 2.05))
    (door,) = placed(findings_of(write(tmp_path / "a.ply", points)), "openings")
    assert door.kind is OpeningKind.SEEN_THROUGH
    assert (door.length, door.head) == pytest.approx((0.9, 2.05), abs=0.1)


@pytest.mark.parametrize("fault", ["sparse", "thick", "shadowed"])
def test_a_wall_has_no_door_for_being(fault, tmp_path):
    in_wall = np.abs(TWO_ROOMS[:, 0] - 2.575) < 0.1
    points = {
        "sparse": TWO_ROOMS[~in_wall | (RNG.random(len(in_wall)) < 0.015)],
        "thick": TWO_ROOMS + RNG.normal(0, 0.07, TWO_ROOMS.shape) * in_wall[:, None],
        "shadowed": np.r_[
            without(TWO_ROOMS, (2, -0.45, 0.01), (3, 0.45, 1.9)), box([2, -0.5, 0], [2.4, 0.5, 1.9])
        ],
    }[fault]
    assert placed(findings_of(write(tmp_path / "a.ply", points)), "openings") == []


def test_a_window_has_its_sill_and_head(tmp_path):
    points = without(ROOM, (-0.7, 1.9, 0.9), (0.7, 2.1, 2.1))
    (window,) = placed(findings_of(write(tmp_path / "a.ply", points)), "openings")
    assert window.kind is OpeningKind.WINDOW
    assert (window.length, window.sill, window.head) == pytest.approx((1.4, 0.9, 2.1), abs=0.12)


def test_a_walled_block_that_nobody_scanned_is_no_floor(tmp_path):
    hall, block = box([-6, -5, 0], [6, 5, 2.6], 0.12), box([-2, -2, 0], [2, 2, 2.6], 0.12)
    points = without(np.r_[hall, block], (-1.95, -1.95, -1), (1.95, 1.95, 3))
    findings = findings_of(write(tmp_path / "a.ply", points))
    assert free_floor(findings).area == pytest.approx(120 - 16, rel=0.08)
    assert not free_floor(findings).intersects(shapely.box(-1.8, -1.8, 1.8, 1.8))


def test_ground_outside_a_window_is_no_floor(tmp_path):
    ground = box([4, -1.5, 0], [7.5, 1.5, 0.001], 0.1)
    hall = without(box([-9, -4, 0], [2.5, 4, 2.6], 0.12), (2, -1, 0.9), (3, 1, 2.1))
    assert free_floor(findings_of(write(tmp_path / "a.ply", np.r_[hall, ground]))).bounds[2] < 2.7


def test_a_room_is_seen_as_far_as_its_sparse_returns_reach(tmp_path):
    near, far = box([0, 0, 0], [12, 4, 2.6], 0.12), box([0, 0, 0], [12, 4, 2.6], 0.4)
    is_wall = (near[:, 2] > 0) & (near[:, 2] < 2.6)
    points = np.r_[near[is_wall | (near[:, 0] < 9)], far[(far[:, 0] > 9) & (far[:, 2] == 2.6)]]
    assert free_floor(findings_of(write(tmp_path / "a.ply", points))).covers(
        shapely.box(1, 1, 11, 3)
    )


def test_walls_alone_enclose_their_floor(tmp_path):
    walls = ROOM[(ROOM[:, 2] > 0) & (ROOM[:, 2] < 2.6)]
    assert free_floor(findings_of(write(tmp_path / "a.ply", walls))).area == pytest.approx(
        19, abs=1.5
    )


def test_a_cupboard_is_overlooked_and_an_obstacle(tmp_path):
    (found,) = findings_of(write(tmp_path / "a.ply", np.r_[ROOM, box([-1, 0, 0], [1, 0.8, 1.6])]))
    inner = [face for face in placed([found], "faces") if np.abs(face.middle).max() < 1.5]
    assert {face.overlooked for face in inner} == {True}
    assert np.linalg.norm(found.pose.apply(found.obstacles) - (0, 0.4), axis=1).min() < 0.1


def test_coverage_tells_each_kind_of_wall(tmp_path):
    x, y, z = ROOM.T
    is_side = (z > 0) & (z < 2.6)
    thinned = (y == 2) & is_side & (RNG.random(len(ROOM)) > 0.1)
    points = np.r_[
        ROOM[~thinned & ~((x == 2.5) & is_side)], ROOM[(y == -2) & is_side] - (0, 0.15, 0)
    ]
    (tile,) = opened(write(tmp_path / "a.ply", points)).events()
    stretches = wall_coverage(tile)
    for place, expected in {
        (-2.5, 0): "good",
        (0, 2): "thin",
        (2.5, 0): "missing",
        (0, -2): "doubled",
    }.items():
        own = [one.coverage for one in stretches if np.linalg.norm(one.middle - place) < 1.5]
        assert max(set(own), key=own.count) == expected
