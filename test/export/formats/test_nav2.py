from itertools import product

import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from support.furnished_office import furnished_office
from support.small_office import small_office

from benchmarks.robot_maps import lane_figures, map_figures, sweeps_of
from comnsense_ros.core.errors import SettingsError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.plan import Door, Level, Space, Wall
from comnsense_ros.export.formats import export_plan
from comnsense_ros.export.lanes import lanes_of
from comnsense_ros.export.occupancy import FREE, OCCUPIED, UNKNOWN, occupancy_of
from comnsense_ros.survey import map_recordings


def load_as_nav2_does(path):
    """Returns the cells, and a function from points to their indices."""
    about = yaml.safe_load(path.read_text())
    assert (about["mode"], about["negate"], about["origin"][2]) == ("trinary", 0, 0)
    darkness = 1 - np.asarray(Image.open(path.parent / about["image"]))[::-1] / 255
    states = [darkness >= about["occupied_thresh"], darkness <= about["free_thresh"]]

    def index(points):
        steps = (np.asarray(points) - about["origin"][:2]) / about["resolution"]
        return tuple(np.floor(steps).astype(int).T[::-1])

    return np.select(states, [OCCUPIED, FREE], UNKNOWN), index


@pytest.mark.parametrize("pose", [Pose2(), Pose2(-30.013, 7.77, 0.6), Pose2(4e5, 5e6, -2.3)])
def test_cells(tmp_path, pose):
    export_plan(small_office(pose), "nav2", tmp_path)
    cells, index = load_as_nav2_does(tmp_path / "level_0.yaml")
    for point, state in {
        (2, 5): FREE,
        (1.45, 2.1): FREE,
        (10.45, 2.05): OCCUPIED,
        (4.1, 5): OCCUPIED,
        (6, 0): OCCUPIED,
        (10, 5): UNKNOWN,
        (10.45, 2.3): UNKNOWN,
        (12.45, 5): UNKNOWN,
        (6.2, 4.7): UNKNOWN,
        (6, -0.5): UNKNOWN,
    }.items():
        assert cells[index(pose.apply(point))] == state, point
    cells, index = load_as_nav2_does(tmp_path / "level_1.yaml")
    assert cells[index(pose.apply([(6, 2.1), (4.05, 5)]))].tolist() == [FREE, OCCUPIED]


@pytest.mark.parametrize(
    ("point", "as_seen", "walls_only"),
    [
        ((2, 3), FREE, FREE),
        ((2, 4.7), OCCUPIED, FREE),  # the desk
        ((7.013, 3.013), OCCUPIED, FREE),  # a chair's leg
        ((2, 6.5), UNKNOWN, FREE),  # behind the desk
        ((1.45, 2.1), FREE, FREE),
        ((10.45, 2.02), OCCUPIED, FREE),  # the closed door
        ((4.1, 5), OCCUPIED, OCCUPIED),
        ((12, 5), FREE, UNKNOWN),  # glimpsed floor
        ((12.4, 5), UNKNOWN, UNKNOWN),  # an inferred wall that rays passed through
    ],
)
def test_free_means_seen_unless_only_walls_are_asked_for(tmp_path, point, as_seen, walls_only):
    for name, file, state in (("nav2", "0", as_seen), ("nav2_walls", "0_walls", walls_only)):
        export_plan(furnished_office(), name, tmp_path)
        cells, index = load_as_nav2_does(tmp_path / f"level_{file}.yaml")
        assert cells[index(point)] == state, name


@settings(max_examples=25)
@given(st.floats(-3.2, 3.2), st.sampled_from([0.025, 0.05, 0.1, 0.2]))
def test_doors_are_open_and_walls_are_tight(yaw, resolution):
    pose = Pose2(3.21, -1.23, yaw)
    ground, upstairs = small_office(pose).levels

    def regions(level, passable, points, diagonals):
        grid = occupancy_of(level, resolution)
        labels, _ = ndimage.label(passable(grid.cells), np.ones((3, 3)) if diagonals else None)
        columns, rows = ((pose.apply(points) - grid.origin) // resolution).astype(int).T
        return set(labels[rows, columns])

    joined = regions(ground, lambda cells: cells == FREE, [(2, 5), (7, 6), (11, 1)], False)
    assert len(joined - {0}) == len(joined) == 1
    assert (
        len(regions(upstairs, lambda cells: cells != OCCUPIED, [(2, 2), (6, 6)], True) - {0}) == 2
    )


def test_a_door_in_a_corner_opens_only_its_own_wall():
    walls = Wall((0, 4), (0, -4), "wall_1"), Wall((0.9, 0), (4, 0), "wall_2", 0.2)
    grid = occupancy_of(Level(0, 0, (), walls, (Door((-0.1, 0), (0.9, 0), "door_1", ()),)))
    columns, rows = (np.subtract([(-0.06, 0), (0.5, 0), (0.5, 0.2)], grid.origin) // 0.05).T
    assert grid.cells[rows.astype(int), columns.astype(int)].tolist() == [OCCUPIED, FREE, UNKNOWN]


@pytest.mark.parametrize(("closed", "state"), [(False, FREE), (True, OCCUPIED)])
def test_a_door_to_nowhere_stays_as_it_was_found(closed, state):
    door = Door((0, 0), (1, 0), "door_1", ("room_1",), closed)
    grid = occupancy_of(Level(0, 0, doors=(door,)))
    assert grid.cells[20, 30] == state


def test_free_cells_are_those_whose_centres_are_on_the_floor():
    outline = shapely.Point(0.3, 0.1).buffer(4) - shapely.Point(1, 1).buffer(1.3)
    grid = occupancy_of(Level(0, 0, (Space("room_1", "room", outline),)))
    y, x = (np.indices(grid.cells.shape) + 0.5) * grid.resolution
    inside = shapely.contains_xy(outline, x + grid.origin[0], y + grid.origin[1])
    assert np.array_equal(grid.cells == FREE, inside)


def test_a_huge_level_is_refused_or_coarsened():
    level = Level(0, 0, (Space("room_1", "room", shapely.box(0, 0, 1990, 1990)),))
    with pytest.raises(SettingsError, match=r"--resolution 0\.15 or more"):
        occupancy_of(level)
    assert occupancy_of(level, coarsen=True).resolution == pytest.approx(1.0)


@pytest.fixture(scope="module")
def freiburg(shared_data):
    bag = shared_data / "real/freiburg079/robot"
    return map_recordings([bag], parallel=False).plan, sweeps_of(bag)


def test_real_laser_points_lie_on_the_walls(freiburg, tmp_path):
    plan, sweeps = freiburg
    export_plan(plan, "nav2_walls", tmp_path)
    cells, index = load_as_nav2_does(tmp_path / "level_0_walls.yaml")
    points = np.concatenate([sweep.returns for sweep in sweeps])
    hits = np.zeros(cells.shape)
    rows, columns = index(np.column_stack([points.real, points.imag]))
    within = (rows >= 0) & (rows < cells.shape[0]) & (columns >= 0) & (columns < cells.shape[1])
    np.add.at(hits, (rows[within], columns[within]), 1)

    walls = cells == OCCUPIED
    faces = walls & ndimage.binary_dilation(cells == FREE)
    borne_out = np.mean(ndimage.distance_transform_edt(hits == 0)[faces] <= 1)
    shifts = product(range(-6, 7), repeat=2)
    best = max(shifts, key=lambda shift: np.roll(hits, shift, (0, 1))[faces].sum())
    near = hits[ndimage.distance_transform_edt(~walls) <= 2].sum() / len(rows)
    print(f"wall cells with a point within 5 cm: {borne_out:.0%}; points on walls: {near:.0%}")
    assert best == (0, 0)
    assert borne_out > 0.85 and near > 0.55


def test_a_robot_can_localise_and_drive_on_a_real_map(freiburg):
    plan, sweeps = freiburg
    (level,), path = plan.levels, [(sweep.place.real, sweep.place.imag) for sweep in sweeps]
    lanes = lanes_of(level)
    on_map, on_lanes = map_figures(level, lanes, sweeps, seeds=1), lane_figures(level, lanes, path)
    assert on_map.in_free <= 0.03
    assert on_map.error <= 1.4 * on_map.plain_error
    assert on_map.tight == on_lanes.through_closed_doors == 0
    assert on_lanes.reached == on_lanes.driven >= 15
