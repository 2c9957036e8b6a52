"""The launch files under `ros2 launch`, wherever the package is built in a workspace."""

import os
import shutil

import pytest
from support.graph import DEMO_BAGS, stored_reports, until

from comnsense_ros.export.plan_json import read_plan

pytest.importorskip("launch_ros")
if not (os.environ.get("AMENT_PREFIX_PATH") and shutil.which("ros2")):
    pytest.skip("no workspace is sourced", allow_module_level=True)


def launch(graph, file, **arguments):
    words = [f"{name}:={value}" for name, value in arguments.items()]
    return graph.spawn(["ros2", "launch", "--noninteractive", "comnsense_ros", file, *words])


def test_the_pipeline_writes_a_plan_and_ends(graph, tmp_path):
    bag = shutil.copytree(DEMO_BAGS[0], tmp_path / "my walks" / "2024")
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    quality: {enabled: false}\n")
    run = launch(
        graph,
        "pipeline.launch.py",
        bags=f"{bag},{DEMO_BAGS[1]}",
        output=tmp_path / "out",
        namespace="north",
        use_sim_time="true",
        params_file=tmp_path / "p.yaml",
        record="true",
    )
    assert run.ends() == 0, run.output
    assert "ERROR" not in run.output and "quality_assessor" not in run.output
    plan = read_plan(tmp_path / "out")
    assert set(plan.contributors.values()) == {"2024", DEMO_BAGS[1].name}
    assert len(plan.levels[0].rooms) >= 10
    assert (tmp_path / "out" / "graph.mcap").exists()


def test_the_two_halves_meet_and_end_cleanly_on_ctrl_c(graph, tmp_path):
    server = launch(graph, "server.launch.py", output=tmp_path / "out", namespace="north")
    device = launch(graph, "device.launch.py", name="robot", bag=DEMO_BAGS[0], namespace="north")
    assert device.ends() == 0, device.output
    until((tmp_path / "out" / "plan.json").exists)
    assert server.interrupt() == 0
    assert "ERROR" not in server.output + device.output
    assert server.output.count("process has finished cleanly") == 4
    assert stored_reports(tmp_path / "out") and read_plan(tmp_path / "out").levels[0].rooms


def test_a_node_that_fails_fails_the_launch_by_name(graph, tmp_path):
    server = launch(graph, "server.launch.py", output=tmp_path, building=tmp_path / "none.yaml")
    assert server.ends() == 1
    assert "the node map_aggregator died" in server.output and "none.yaml" in server.output
