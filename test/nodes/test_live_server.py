"""A server that stays up, as its clients see it."""

import json
import math
import zlib
from dataclasses import replace

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import PoseStamped
from mcap.reader import make_reader
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import DescribeParameters, GetParameters
from support.box_reports import box_report
from support.graph import Graph, stored_reports, until
from visualization_msgs.msg import MarkerArray

from comnsense_ros import msg, srv
from comnsense_ros.core import wire
from comnsense_ros.core.errors import CorrectionError
from comnsense_ros.core.geometry import Pose2
from comnsense_ros.core.model.outcome import DeviceStats
from comnsense_ros.core.model.report import Verdict
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import load_settings, override
from comnsense_ros.core.wire.report_file import pack_file
from comnsense_ros.export.plan_json import plan_from_json, read_plan
from comnsense_ros.nodes.interfaces import names, qos
from comnsense_ros.nodes.runtime.graph import NodeSpec
from comnsense_ros.nodes.runtime.lifetime import USER_ERROR
from comnsense_ros.server.aggregator import Aggregator
from comnsense_ros.survey import edit_survey, read_survey, survey_stamp
from comnsense_ros.survey.channel import Request
from comnsense_ros.survey.editing import change_survey

AGGREGATOR = NodeSpec("map_aggregator", "/north")
ODD_NAME = "<b>'; DROP TABLE reports"


class Server:
    def __init__(self, graph, folder):
        self.graph, self.folder, self.probe = graph, folder, graph.probe()
        given = {"output": str(folder), "use_sim_time": True, "plan.max_door_width": 2}
        self.process = graph.start(AGGREGATOR, given | {"alignment.enabled": False})
        self.process.says("no data yet on /north/reports")
        self._reports = self.probe.node.create_publisher(msg.Report, "/north/reports", qos.QUEUE)
        self._answers = {}
        self.probe.until(self._reports.get_subscription_count)

    def submit(self, report):
        if report.device not in self._answers:
            topic = names.join("north", names.acknowledgements_of(report.device))
            self._answers[report.device] = self.probe.collect(msg.Acknowledgement, topic)
        answers, data = self._answers[report.device], wire.encode_report(report)
        self._reports.publish(data)
        self.probe.until(lambda: answers)
        assert answers[0].checksum == zlib.crc32(data)
        return answers.pop()

    def call(self, service_type, name, **request):
        return self.probe.call(service_type, f"/north/{name}", **request)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("server")
    with Graph(scratch) as graph:
        started = Server(graph, scratch / "survey")
        assert started.submit(box_report()).status == msg.Acknowledgement.STORED
        yield started
        assert started.process.interrupt() == 0, started.process.output


def test_a_report_sent_twice_counts_once(server):
    assert server.submit(box_report()).status == msg.Acknowledgement.DUPLICATE
    assert stored_reports(server.folder) == [wire.encode_report(box_report())]


def test_an_absurd_report_is_refused_with_its_reason(server):
    answer = server.submit(replace(box_report("bad"), pose=Pose2(float("nan"), 0.0)))
    assert (answer.status, answer.reason) == (
        answer.REFUSED,
        "its pose or floor height is not a number",
    )


def test_late_subscribers_get_the_plan_the_markers_and_the_grid(server):
    assert server.call(srv.GetPlan, "get_plan").plan.rooms == 1
    plans = server.probe.collect(msg.FloorPlan, "/north/plan")
    grids = server.probe.collect(OccupancyGrid, "/north/plan_grid")
    drawings = server.probe.collect(MarkerArray, "/north/markers/plan")
    queries = server.probe.collect(msg.Queries, "/north/queries")
    own_queries = server.probe.collect(msg.Queries, "/north/first/queries")
    server.probe.until(lambda: plans and grids and drawings and queries and own_queries)
    assert json.loads(plans[0].geojson)["frame_id"] == plans[0].header.frame_id == "map"
    assert plans[0].header.stamp.sec == 0  # simulated time, which nobody has published
    assert {0, 100} <= set(grids[0].data)
    assert "level 0 measured walls" in {marker.ns for marker in drawings[0].markers}


def test_a_devices_queries_have_a_type_before_anyone_subscribes(server):
    statuses = server.probe.publisher(msg.DeviceStatus, "/north/device_status", qos.LATCHED_QUEUE)
    statuses.publish(msg.DeviceStatus(name="robot", recording="new"))
    topic = "/north/robot/queries", ["comnsense_ros/msg/Queries"]
    server.probe.until(lambda: topic in server.probe.node.get_topic_names_and_types())


def test_the_plan_is_saved_and_exported_on_request(server):
    saved = server.call(srv.SavePlan, "save_plan", formats=["nav2", "csv"])
    assert saved.success, saved.message
    assert {file.rpartition(".")[2] for file in saved.files} >= {"json", "yaml", "csv"}
    assert sorted(map(str, (server.folder / "export").glob("[!.]*"))) == sorted(saved.files[1:])
    refused = server.call(srv.SavePlan, "save_plan", formats=["dwg"])
    assert not refused.success and "there is no format 'dwg'" in refused.message


def test_a_correction_by_service_reaches_the_topics_and_the_files(server):
    done = server.call(srv.Edit, "edit", action="name", arguments=["room_1", "Küche"])
    assert (done.success, done.message) == (True, "correction 1: name room_1 Küche")
    published = plan_from_json(server.call(srv.GetPlan, "get_plan").plan.geojson)
    assert published.levels[0].rooms[0].name == "Küche"
    assert read_plan(server.folder) == published
    assert server.call(srv.Edit, "edit", action="list").message == "1  name room_1 Küche"
    wall = published.levels[0].walls[0].id
    assert server.call(srv.Edit, "edit", action="thickness", arguments=[wall, "0.4"]).success
    assert read_plan(server.folder).levels[0].walls[0].thickness == pytest.approx(0.4)
    assert server.call(srv.Edit, "edit", action="undo").success
    refused = server.call(srv.Edit, "edit", action="remove", arguments=["room_9"])
    assert not refused.success and "has no 'room_9'" in refused.message


def test_a_space_is_found_by_a_point_and_a_goal_by_its_name(server):
    answer = server.call(srv.GetGoal, "get_goal", space="küche")
    assert (answer.success, answer.message, answer.level) == (True, "in room_1", 0)
    assert answer.goal.header.frame_id == "map"
    x, y = answer.goal.pose.position.x, answer.goal.pose.position.y
    found = server.call(srv.FindSpace, "find_space", x=x, y=y)
    assert (found.found, found.id, found.name, found.kind) == (True, "room_1", "Küche", "room")
    for elsewhere in ({"x": 50.0}, {"x": float("nan")}, {"level": 3}):
        assert not server.call(srv.FindSpace, "find_space", **{"x": x, "y": y} | elsewhere).found
    refused = server.call(srv.GetGoal, "get_goal", space="Attic")
    assert not refused.success and "no space with the id or name 'Attic'" in refused.message


def test_an_edit_of_its_folder_reaches_the_server(server):
    stamp = survey_stamp(server.folder)
    assert edit_survey(server.folder, "undo") == "correction 1 is undone: name room_1 Küche"
    published = plan_from_json(server.call(srv.GetPlan, "get_plan").plan.geojson)
    assert published.levels[0].rooms[0].name is None
    assert survey_stamp(server.folder) != stamp
    assert read_survey(server.folder).corrections == ()
    with pytest.raises(CorrectionError, match="no corrections to undo"):
        edit_survey(server.folder, "undo")


def test_a_contributor_is_listed_and_withdrawn(server):
    server.submit(box_report("second", x=20.0, device=ODD_NAME))
    assert server.call(srv.GetPlan, "get_plan").plan.rooms == 2
    assert ODD_NAME in server.call(srv.ListContributors, "list_contributors").devices
    assert server.call(srv.Withdraw, "withdraw", contributor=ODD_NAME).success
    assert server.call(srv.GetPlan, "get_plan").plan.rooms == 1
    assert len(read_plan(server.folder).levels[0].rooms) == 1
    assert not server.call(srv.Withdraw, "withdraw", contributor="nobody").success


def test_a_file_is_added_and_placed_through_the_server_but_not_by_its_service(server, tmp_path):
    report = wire.encode_report(box_report("file", x=-40.0))
    (file := tmp_path / "walk.comnsense").write_bytes(pack_file(DeviceStats(""), [report]))
    assert not server.call(srv.Edit, "edit", action="add", arguments=[str(file)]).success
    assert change_survey(server.folder, Request("add", (str(file),)))[0] == "file: 1 scan added"
    assert server.call(srv.Edit, "edit", action="place", arguments=["file", "0,0,0"]).success
    assert (
        report in stored_reports(server.folder)
        and len(read_plan(server.folder).levels[0].rooms) == 2
    )
    assert server.call(srv.Withdraw, "withdraw", contributor="file").success


def test_the_server_outlives_its_planning_process(server):
    (planner,) = psutil.Process(server.process.pid).children()
    planner.kill()
    assert server.submit(box_report("third", x=30.0)).status == msg.Acknowledgement.STORED
    assert server.call(srv.GetPlan, "get_plan").plan.rooms == 2


def test_the_best_query_is_a_goal_that_faces_its_wall(server):
    whole = box_report("weak", x=-1.0, width=12.0)
    south, *others = whole.faces
    faces = (replace(south, verdict=Verdict.SPARSE), *others)
    # A weak wall is worth only a short way.
    server.submit(replace(whole, faces=faces, trace=np.array([(2.0, 1.0), (0.0, -1.2)])))
    plan = plan_from_json(server.call(srv.GetPlan, "get_plan").plan.geojson)
    goals = server.probe.collect(PoseStamped, "/north/next_goal")
    queries = server.probe.collect(msg.Queries, "/north/queries")
    server.probe.until(lambda: goals and queries)
    best, goal = queries[-1].queries[0], goals[-1]
    assert (best.action, best.heading) == ("scan_wall", pytest.approx(-math.pi / 2, abs=0.01))
    assert best.space == max(plan.levels[0].spaces, key=lambda space: space.outline.area).id
    assert goal.header.frame_id == "map"
    assert [goal.pose.position.x, goal.pose.position.y] == list(best.stand)
    assert goal.pose.orientation.z == pytest.approx(math.sin(best.heading / 2))
    as_nav2 = server.probe.collect(PoseStamped, "/north/next_goal", qos.QUEUE)
    server.probe.until(lambda: as_nav2)
    assert as_nav2[0] == goal


def test_parameters_have_descriptors_and_ranges(server):
    name = ["plan.max_door_width"]
    (one,) = server.call(
        DescribeParameters, "map_aggregator/describe_parameters", names=name
    ).descriptors
    assert one.description.endswith("[m]") and one.read_only
    assert one.floating_point_range[0].from_value < 2 < one.floating_point_range[0].to_value
    got = server.call(GetParameters, "map_aggregator/get_parameters", names=name)
    assert got.values[0].double_value == 2.0


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("map_aggregator", {}, "another server is using this folder"),
        ("trace_segmenter", {"motion.speed_treshold": 1.0}, "motion.speed_threshold"),
        ("trace_segmenter", {"motion.speed_threshold": 99.0}, "99"),
    ],
)
def test_a_node_that_cannot_start_says_why_in_one_line(server, executable, parameters, cause):
    node = server.graph.start(executable, {"output": str(server.folder), **parameters})
    assert node.ends() == USER_ERROR
    (line,) = node.output.splitlines()
    assert cause in line


def test_a_server_that_starts_again_keeps_its_settings_and_records_no_withdrawn_device(tmp_path):
    folder, parameters = tmp_path / "survey", {"output": str(tmp_path / "survey")}
    with Aggregator(folder, None, override(Settings(), {"grammar.seed": 7})) as earlier:
        earlier.submit(wire.encode_report(box_report("leaving")))
    with Graph(tmp_path) as graph:
        again = Server(graph, folder)
        recorder = graph.start(NodeSpec("output_recorder", "/north"), parameters)
        again.submit(box_report("staying", x=20.0))
        again.call(srv.GetPlan, "get_plan")
        until((folder / ".graph.mcap.partial").exists)
        assert again.call(srv.Withdraw, "withdraw", contributor="leaving").success
        traces = again.probe.publisher(msg.Trace, "/north/traces", qos.LATCHED_QUEUE)
        passed_on = again.probe.collect(msg.GuidedTrace, "/north/guided_traces")
        for device in "leaving", "staying":
            walked = {"step": 5, "points": [0, 0, 40, 0], "durations": [8]}
            traces.publish(msg.Trace(recording=f"{device} on", device=device, **walked))
        again.probe.until(lambda: passed_on)
        answer = again.submit(box_report("restarted", device="leaving"))
        until((folder / ".graph.mcap.partial").exists)
        assert (recorder.interrupt(), again.process.interrupt()) == (0, 0)
    assert answer.status == answer.REFUSED
    assert load_settings(folder / "settings.yaml").grammar.seed == 7
    with (folder / "graph.mcap").open("rb") as file:
        recorded = b"".join(message.data for _, _, message in make_reader(file).iter_messages())
    assert b"staying:0" in recorded and b"leaving:0" not in recorded  # as in `seen_by`
    assert b"staying on" in recorded and b"leaving on" not in recorded


def test_withdrawing_everyone_leaves_no_picture_of_them(server):
    for name in server.call(srv.ListContributors, "list_contributors").devices:
        assert server.call(srv.Withdraw, "withdraw", contributor=name).success
    assert not any((server.folder / name).exists() for name in ("plan.json", "report.html"))
    grids = server.probe.collect(OccupancyGrid, "/north/plan_grid")
    server.probe.until(lambda: grids and list(grids[-1].data) == [-1])
