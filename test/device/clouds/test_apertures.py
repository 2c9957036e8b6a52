import numpy as np
import pytest
from support.clouds import box, findings_of, level_of, placed, without, write

from comnsense_ros.core.model.report import OpeningKind

ROOMS = np.r_[box([-3, -2, 0], [0, 2, 2.6], 0.06), box([0.14, -2, 0], [3, 2, 2.6], 0.06)]
DOORWAY = without(ROOMS, (-0.1, -0.45, 0.01), (0.2, 0.45, 2.05))


def sheet(start, end, high=2.05):
    places = np.linspace(start, end, 25)
    return np.array([(*place, z) for place in places for z in np.arange(0.02, high, 0.05)])


def found(points, tmp_path, name="openings"):
    return placed(findings_of(write(tmp_path / "a.ply", points)), name)


def test_a_leaf_that_stands_ajar_hides_no_door_and_is_no_wall(tmp_path):
    level = level_of(write(tmp_path / "a.ply", np.r_[DOORWAY, sheet((0, 0.45), (-0.8, 0))]))
    (door,) = level.doors
    assert (door.length, door.head) == pytest.approx((0.9, 2.05), abs=0.15)
    assert not [wall for wall in level.walls if np.abs(wall.middle - (-0.4, 0.2)).max() < 0.3]


def test_a_doorway_needs_no_floor_beyond_it(tmp_path):
    (door,) = found(DOORWAY[DOORWAY[:, 0] < 0.1], tmp_path)
    assert (door.kind, door.lintel) == (OpeningKind.SEEN_THROUGH, True)


def test_a_closed_door_lies_a_few_centimetres_behind_its_wall(tmp_path):
    reveals = [sheet((0, y), (0.14, y)) for y in (-0.45, 0.45)]
    door, *_ = found(
        np.concatenate([DOORWAY, *reveals, sheet((0.07, -0.45), (0.07, 0.45))]), tmp_path
    )
    assert door.kind is OpeningKind.CLOSED
    assert (door.length, door.head) == pytest.approx((0.9, 2.05), abs=0.1)


def test_a_shadow_on_one_face_of_a_wall_is_no_closed_door(tmp_path):
    assert found(without(ROOMS, (-0.1, -0.45, 0.01), (0.1, 0.45, 2.05)), tmp_path) == []


@pytest.mark.parametrize(("sill", "kind"), [(0.4, OpeningKind.CLOSED), (1.0, OpeningKind.WINDOW)])
def test_a_pane_down_to_the_knees_is_a_glazed_door(sill, kind, tmp_path):
    panes = found(without(ROOMS, (-0.1, -0.35, sill), (0.2, 0.35, 2.05)), tmp_path)
    assert {pane.kind for pane in panes} == {kind}


def test_a_beam_across_a_corridor_is_no_door(tmp_path):
    corridor = box([-5, -0.9, 0], [5, 0.9, 2.6], 0.06)
    frame = without(box([0, -0.9, 0], [0.3, 0.9, 2.6], 0.05), (-1, -0.8, -1), (1, 0.8, 2.3))
    assert found(np.r_[corridor, frame], tmp_path) == []
