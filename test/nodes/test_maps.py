"""Occupancy maps through the graph."""

from nav_msgs.msg import OccupancyGrid
from support.bags import write_mcap
from support.graph import comnsense
from support.grids import grid_message

from comnsense_ros import msg
from comnsense_ros.export.plan_json import read_plan
from comnsense_ros.nodes.interfaces import qos
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.recordings.messages.serialisation import serialise


def test_a_bag_of_maps_is_run(tmp_path):
    rows = [(100.0 + rooms, "/map", grid_message(rooms)) for rooms in (1, 3)]
    done = comnsense("run", write_mcap(tmp_path / "maps.mcap", rows), "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert len(read_plan(tmp_path / "out").levels[0].spaces) == 3


def test_a_newer_live_map_replaces_the_earlier(graph, tmp_path):
    probe = graph.probe()
    maps = probe.publisher(OccupancyGrid, "/north/robot/map", qos.LATCHED)
    maps.publish(serialise(grid_message(4)))
    plans = probe.collect(msg.FloorPlan, "/north/plan")
    server = graph.start(NodeSpec("map_aggregator", "/north"), {"output": str(tmp_path / "out")})
    device = graph.start(NodeSpec("wall_extractor", "/north/robot"), {"link.map_period": 1.0})
    probe.until(lambda: plans and plans[-1].rooms == 4)
    maps.publish(serialise(grid_message(2, x=50.0)))
    probe.until(lambda: plans[-1].rooms == 2)
    assert (device.interrupt(), server.interrupt()) == (0, 0)
    assert "using the map on /north/robot/map" in device.output
    spaces = read_plan(tmp_path / "out").levels[0].spaces
    assert [space.outline.bounds[0] > 50 for space in spaces] == [True, True]
