"""`comnsense run`: the whole graph, one process a node."""

import json
import shutil
import signal

import psutil
import pytest
from rosbags.highlevel import AnyReader
from shapely import Point
from support.box_reports import box_report
from support.far_wall import record_far_and_near
from support.graph import (
    COMNSENSE,
    DEMO,
    DEMO_BAGS,
    Process,
    comnsense,
    stored_reports,
    until,
)

from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import load_settings
from comnsense_ros.core.wire import encode_report
from comnsense_ros.evaluation.layout import plan_from_grammar
from comnsense_ros.evaluation.scoring import Truth, score_plan
from comnsense_ros.evaluation.sensors import DepthCamera
from comnsense_ros.evaluation.simulation import simulate
from comnsense_ros.evaluation.tracking import Tracking
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.recordings.bags.writing import write_bag
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey import map_recordings

NAMES = ["007", "Zoë's <b>walk: 2"]


def scores(folder, truth):
    return score_plan(read_plan(folder), Truth.read(truth / "truth.json"))


def devices(folder):
    return json.loads((folder / "run.json").read_text())["devices"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    bags = [shutil.copytree(bag, folder / name) for bag, name in zip(DEMO_BAGS, NAMES, strict=True)]
    for name, *flags in ["run", "--record"], ["map"]:
        done = comnsense(name, *bags, "-o", folder / name, *flags)
        assert done.returncode == 0, done.stderr
        assert str(folder / name / "plan.svg") in done.stderr.splitlines()[-1]
    return folder


def test_the_graph_draws_what_map_draws(demo):
    graph, direct = scores(demo / "run", DEMO), scores(demo / "map", DEMO)
    assert graph["room_f1"] >= 0.9
    assert abs(graph["rooms"] - direct["rooms"]) <= 1
    for figure in "wall_recall", "wall_correctness", "wall_completeness", "wall_error_m":
        assert graph[figure] == pytest.approx(direct[figure], abs=0.02)


def test_the_graph_and_map_get_the_same_hypotheses_and_so_the_same_reports(demo):
    counts = [[one["hypotheses"] for one in devices(demo / name)] for name in ("run", "map")]
    assert counts[0] == counts[1] and min(counts[0]) >= 3
    assert stored_reports(demo / "run") == stored_reports(demo / "map")


def test_the_replay_loses_nothing_and_its_bytes_are_counted(demo):
    assert [device["name"] for device in devices(demo / "run")] == NAMES
    for graph, direct in zip(devices(demo / "run"), devices(demo / "map"), strict=True):
        for key in "frames", "frames_dropped", "points":
            assert graph[key] == direct[key]
        assert graph["bytes_up"] == pytest.approx(direct["bytes_up"], rel=0.25)
        assert graph["bytes_down"] > 0 and graph["cpu_s"] > 0


def recorded(folder):
    with AnyReader([folder / "graph.mcap"]) as reader:
        return [(one, reader.deserialize(data, one.msgtype)) for one, _, data in reader.messages()]


def test_the_recording_of_the_graph_ends_with_the_final_plan(demo):
    messages = recorded(demo / "run")
    last = {connection.topic: message for connection, message in messages}
    offers = {connection.topic: connection.ext.offered_qos_profiles for connection, _ in messages}
    assert last["/plan"].geojson == (demo / "run" / "plan.json").read_text()
    assert offers["/plan"][0].durability.name == "TRANSIENT_LOCAL"
    assert {marker.ns for marker in last["/markers/traces"].markers} == {"", "room", "hallway"}
    assert last["/markers/hypotheses"].markers[1].points  # the replay did not outrun its guidance
    assert {"/markers/plan", "/markers/hypotheses"} <= last.keys()
    assert {"/traces", "/motions", "/inferences", "/hypotheses"} <= last.keys()
    boxes = (m for one, array in messages if one.topic == "/markers/boxes" for m in array.markers)
    assert any(m.ns.endswith("boxes with a wall") and m.points for m in boxes)
    assert {"/queries", "/plan_grid", "/diagnostics"} <= last.keys()


def test_a_withdrawal_removes_the_recording_of_the_graph(demo, tmp_path):
    out = shutil.copytree(demo / "run", tmp_path / "out")
    assert "graph.mcap: removed" in comnsense("contributors", out, "--withdraw", "007").stderr
    assert not list(out.glob("*graph*"))


def test_the_survey_and_each_bag_keep_their_settings(tmp_path):
    given = {"plan.max_door_width": 1.1, "quality.enabled": False, "recording.end": 40}
    map_recordings(DEMO_BAGS[0], tmp_path, settings=given)
    before = stored_reports(tmp_path)
    done = comnsense("run", DEMO_BAGS[1], DEMO_BAGS[0], "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert set(before) < set(stored_reports(tmp_path)) and not list(tmp_path.glob("survey.*.db"))
    assert devices(tmp_path)[0]["frames"] < devices(tmp_path)[1]["frames"] / 2
    assert load_settings(tmp_path / "settings.yaml").plan.max_door_width == 1.1


def test_a_bag_in_another_frame_is_placed_on_the_one_that_it_replaces(tmp_path):
    def record(origin):
        shutil.rmtree(tmp_path / "walk", ignore_errors=True)
        crowd = simulate(
            plan, sensor=DepthCamera(64, 48, rate=1.5), tracking=Tracking(origin=origin)
        )
        write_bag(tmp_path / "walk", crowd.devices[0].events())

    plan, out = plan_from_grammar(rooms=2), tmp_path / "out"
    record(Pose2())
    before = map_recordings(tmp_path / "walk", out, settings={"quality.enabled": False}).plan
    record(origin := Pose2(3.0, -6.0, 2.0))
    done = comnsense("run", tmp_path / "walk", "-o", out)
    assert done.returncode == 0 and "origin has moved" in done.stderr, done.stderr
    after = {room.id: room.outline for room in read_plan(out).levels[0].rooms}
    for room in (one for one in before.levels[0].rooms if one.status == "measured"):
        middle = origin.inverse().place(room.outline.centroid.coords[0])
        assert after[room.id].centroid.distance(Point(middle)) < 0.3


def test_the_assessor_node_turns_a_far_wall_into_advice_and_patches(tmp_path):
    far, _, wall = record_far_and_near(tmp_path, depth=5.5)
    done = comnsense("run", far, "-o", tmp_path / "out", "--record")
    assert done.returncode == 0, done.stderr
    (level,) = read_plan(tmp_path / "out").levels
    assert any("sparse" in one.reason and one.area.distance(wall) < 1 for one in level.queries)
    drawn = [array for one, array in recorded(tmp_path / "out") if one.topic == "/markers/patches"]
    balls = [m.points for array in drawn for m in array.markers if m.ns == "far sparse"]
    assert any(wall.distance(Point(at.x, at.y)) < 2 and 0 < at.z < 3 for b in balls for at in b)


AT_LEAST = {
    "real/freiburg079": {"room_f1": 0.80},
    "real/hololens_lounge": {"wall_recall": 1.0},
    "walks/corridor": {
        "room_f1": 0.90,
        "hallway_iou": 0.70,
        "wall_recall": 0.945,
        "wall_correctness": 0.90,
    },
    "walks/tango": {"room_f1": 0.70},
}
AT_MOST = {
    "real/hololens_lounge": {"wall_error_m": 0.05, "false_wall_m": 0.5},
    "walks/corridor": {"wall_error_m": 0.05},
}
MOST_BYTES_UP = {"real/freiburg079": 65_000, "walks/corridor": 39_000}


@pytest.mark.parametrize("name", AT_LEAST)
def test_recordings_through_the_graph(name, shared_data, tmp_path):
    bags = sorted(path for path in (shared_data / name).iterdir() if path.is_dir())
    done = comnsense("run", *bags, "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    figures = scores(tmp_path, shared_data / name)
    assert all(figures[key] >= least for key, least in AT_LEAST[name].items()), figures
    assert all(figures[key] <= most for key, most in AT_MOST.get(name, {}).items()), figures
    if name in MOST_BYTES_UP:
        assert sum(device["bytes_up"] for device in devices(tmp_path)) <= MOST_BYTES_UP[name]


def test_a_fault_inside_a_node_is_one_line(tmp_path):
    with Aggregator(tmp_path, None, Settings()):
        done = comnsense("run", DEMO_BAGS[0], "-o", tmp_path, "--set", "quality.enabled=false")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "another server is using this folder" in line
    assert not (tmp_path / "plan.json").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rate", "-1"], "--rate is -1"),
        (["--domain", "300"], "--domain is 300"),
        (["nothing"], "nothing: No such file"),
        (["--start-pose", "devcie=0,0,0"], "start pose of 'devcie'"),
    ],
)
def test_bad_arguments_start_no_node(flags, cause, tmp_path):
    done = comnsense("run", DEMO_BAGS[0], *flags, "-o", tmp_path / "out")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and cause in line
    assert not (tmp_path / "out").exists()


def title(process):
    return " ".join(process.cmdline()).split()


@pytest.fixture
def running(tmp_path):
    """A timed replay that has stored its first report, and its nodes by name."""
    arguments = ["run", DEMO_BAGS[0], "-o", tmp_path / "out", "--rate", "5"]
    run = Process([*COMNSENSE, *arguments, "--set", "quality.enabled=false"], tmp_path / "log")
    try:
        until(lambda: stored_reports(tmp_path / "out") or run.poll() is not None)
        children = psutil.Process(run.pid).children()
        yield run, {title(child)[3]: child for child in children if "-m" in title(child)}
    finally:
        run.end_anyhow()


def is_over(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_run_listens_on_loopback_only_and_ctrl_c_ends_every_node(running, tmp_path):
    run, nodes = running
    everyone = {run.pid, *(one.pid for one in nodes.values())}
    sockets = [socket for socket in psutil.net_connections() if socket.pid in everyone]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert len(nodes) == 6
    assert run.interrupt() == 128 + signal.SIGINT
    assert run.output == "comnsense: interrupted\n"
    assert all(map(is_over, nodes.values()))
    assert stored_reports(tmp_path / "out") and not (tmp_path / "out" / "plan.json").exists()


def test_a_dead_node_fails_the_run_by_name(running):
    run, nodes = running
    nodes["rule_inference"].kill()
    assert run.ends() == 1
    assert "the node rule_inference died (by signal 9" in run.output
    assert all(map(is_over, nodes.values()))


def test_a_killed_run_leaves_no_node_and_is_completed_by_the_next(running, tmp_path):
    run, nodes = running
    run.crash()
    until(lambda: all(map(is_over, nodes.values())))
    before = stored_reports(tmp_path / "out")
    done = comnsense("run", DEMO_BAGS[0], "-o", tmp_path / "out", "--set", "quality.enabled=false")
    assert done.returncode == 0 and "adding to the survey" in done.stderr
    assert set(before) < set(stored_reports(tmp_path / "out"))
    assert read_plan(tmp_path / "out").levels[0].rooms


def test_a_fresh_run_that_is_killed_leaves_the_old_survey(tmp_path):
    out = tmp_path / "out"
    with Aggregator(out, None, Settings()) as old:
        old.submit(encode_report(box_report()))
    before = {file: file.read_bytes() for file in out.iterdir()}
    arguments = ["run", DEMO_BAGS[0], "-o", out, "--fresh", "--rate", "1"]
    run = Process([*COMNSENSE, *arguments, "--set", "quality.enabled=false"], tmp_path / "log")
    try:
        family = psutil.Process(run.pid).children
        until(lambda: any(node.children() for node in family() if "map_aggregator" in title(node)))
        nodes = family()  # the aggregator starts its planner once it has opened the survey
        run.crash()
        until(lambda: all(map(is_over, nodes)))
    finally:
        run.end_anyhow()
    assert {file: file.read_bytes() for file in out.iterdir()} == before
