import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import shapely

from comnsense_ros.cli.main import main
from comnsense_ros.core.model.frames import DepthImage
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings import open_recording

DEMO = Path(__file__).parents[2] / "rosbags"
SMALL = ("--rooms", "2", "--size", "32x24")


def world_points(bag):
    pose_lookup = PoseLookup(RecordingSettings())
    events = open_recording(bag, RecordingSettings()).events()
    for frame in [frame for event in events for frame in pose_lookup.push(event)]:
        reading = frame.reading
        if isinstance(reading, DepthImage):
            depth = reading.depth[reading.depth > 0, None] * reading.scale
            points = np.hstack([reading.rays[reading.depth > 0] * depth, depth])
        else:
            points = reading.points[np.isfinite(reading.points[:, 0])]
        yield points[::7] @ frame.pose[:3, :3].T + frame.pose[:3, 3]


@pytest.mark.parametrize("options", [(), ("--compressed",), ("--sensor", "laser")])
def test_a_bag_s_points_lie_on_its_true_walls(tmp_path, options):
    assert main(["simulate", "-o", str(tmp_path), *SMALL, "--clutter", "0", *options]) == 0
    points = np.concatenate(list(world_points(tmp_path / "device_2")))
    upright = shapely.points(points[(points[:, 2] > 0.2) & (points[:, 2] < 2.4), :2])
    walls = Truth.read(tmp_path).features.where("wall").merged
    assert np.percentile(shapely.distance(upright, walls), 75) < 0.04


def test_the_demo_s_command_remakes_its_true_plan(tmp_path):
    lines = (DEMO / "README.md").read_text().splitlines()
    command = shlex.split(next(line for line in lines if line.startswith("comnsense simulate")))
    assert main([*command[1:], "-o", str(tmp_path), "--rate", "0.1"]) == 0
    figures = score_plan(read_plan(tmp_path / "truth.json"), Truth.read(DEMO))
    assert figures["room_iou"] == figures["wall_completeness"] == 1
    assert sum(file.stat().st_size for file in DEMO.rglob("*")) < 8_000_000


def test_an_earlier_simulation_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "truth.json").write_text("mine")
    assert main(["simulate", "-o", str(tmp_path), *SMALL]) == 1
    assert "exists already" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--devices", "3"), "3 devices cannot share 2 rooms"),
        (("--bend", "30"), "6 rooms or more"),
        (("--plan", "plan.json"), "--plan and --rooms"),
        (("--storeys", "2", "--ceiling", "4"), "too close"),
    ],
)
def test_impossible_wishes_get_one_line(tmp_path, capsys, options, cause):
    assert main(["simulate", "-o", str(tmp_path / "out"), *SMALL, *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_one_seed_gives_one_simulation():
    def made(seed):
        simulation = simulate(plan_from_grammar(rooms=1), seed=seed)
        frames = [e.depth for e in simulation.devices[0].events() if isinstance(e, DepthImage)]
        return json.dumps(simulation.truth()), np.array(frames).tobytes()

    assert made(1) == made(1) != made(2)


def test_a_real_floor_is_walked_in_full(shared_data):
    simulation = simulate(read_plan(shared_data / "plans" / "kth_a0043002.json"), devices=2)
    truth = Truth.from_document(simulation.truth()).features
    assert all(room.area < 4 for room in truth.where("room", entered=False).shapes)
    for device in simulation.devices:
        assert not shapely.LineString(device.walk.positions).intersects(truth.where("wall").merged)
