"""Inputs other than a clean bag, all the way to a plan."""

import numpy as np
import pytest
import shapely
from support import box_room

from comnsense_ros.cli.main import main
from comnsense_ros.core.model.frames import Cloud, DepthImage
from comnsense_ros.evaluation.clouds import registered_cloud
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scene import Scene
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.survey import map_recordings


def plan_of(path):
    return map_recordings(path, parallel=False, settings={"quality.enabled": False}).plan


def test_a_cloud_of_a_furnished_office_gives_that_room(tmp_path):
    building = plan_from_grammar(rooms=4, seed=1)
    true = building.levels[0].rooms[1]
    points = registered_cloud(Scene(building, seed=1), [true.id], spacing=0.04, noise=0.01)
    own = shapely.contains_xy(true.outline.buffer(0.06), *points[:, :2].T)
    np.savetxt(tmp_path / "office.xyz", points[own], "%.3f")
    (level,) = plan_of(tmp_path / "office.xyz").levels
    (room,) = level.spaces
    assert room.outline.hausdorff_distance(true.outline) < 0.04


def test_a_real_robots_bag_gives_walls(shared_data):
    _, notes = box_room.read(shared_data / "bags/olin_turtlebot4")
    assert "with its beams in reverse" in notes
    (level,) = plan_of(shared_data / "bags/olin_turtlebot4").levels
    assert sum(wall.length for wall in level.walls) > 20


def test_a_sparse_tilted_map_gives_its_corridor(shared_data):
    (level,) = plan_of(shared_data / "clouds/tilted_slam_map.pcd").levels
    floor = shapely.union_all([space.outline.buffer(0.2) for space in level.spaces])
    walls = shapely.multilinestrings([wall.ends for wall in level.walls]).buffer(0.3)
    assert floor.contains(shapely.LineString([(-3, 0.8), (25, 0.6)]))
    assert shapely.LineString([(-3, 2.1), (17, 1.9)]).difference(walls).length < 3


def test_a_real_walk_over_three_storeys_gives_three_levels(shared_data, tmp_path):
    """The trace has no depth, so it gets a hall whose floor lies 1.4 m below the walker."""
    trace = np.loadtxt(shared_data / "traces/three_storeys.txt")[::10]
    rays = np.random.default_rng(0).normal(size=(4000, 3)) * (1, 1, 0.3)
    events = []
    for stamp, *place in trace[:, :4].tolist():
        low, high = np.array([-10, -8, place[2] - 1.4]), np.array([18, 11, place[2] + 1.4])
        reach = ((np.where(rays > 0, high, low) - place) / rays).min(axis=1, keepdims=True)
        events.append(box_room.transform(stamp, "map", "lidar", box_room.rigid(place)))
        events.append(Cloud(stamp, "lidar", (rays * reach).astype(np.float32)))
    write_bag(tmp_path / "walk", events)
    elevations = [level.elevation for level in plan_of(tmp_path / "walk").levels]
    assert elevations == pytest.approx([-1.4, 3.55, 8.55], abs=0.3)


def test_a_walk_that_sees_nothing_is_an_error_and_no_plan(tmp_path, capsys):
    events = box_room.walk()
    for event in events:
        if isinstance(event, DepthImage):
            event.depth[:] = 0
    write_bag(tmp_path / "blind", events)
    assert main(["map", str(tmp_path / "blind"), "-o", str(tmp_path / "out")]) == 1
    assert "no walls" in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "out/plan.json").exists()


def test_results_written_into_a_bags_folder_are_no_part_of_the_bag(tmp_path, capsys):
    write_bag(tmp_path / "walk", box_room.walk())
    for _ in range(2):
        assert main(["map", str(tmp_path / "walk"), "-o", str(tmp_path / "walk")]) == 0
    assert "could be read" not in capsys.readouterr().err
