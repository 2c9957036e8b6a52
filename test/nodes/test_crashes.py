"""SIGKILL at random moments. `make faults` runs the long form."""

import random
import zlib

import pytest
from support.graph import DEMO_BAGS, LONG, stored_reports, until
from support.graph_faults import GIVEN, expected_reports, start_device

from comnsense_ros import msg
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.graph import NodeSpec

SURVEYS = 10 if LONG else 1  # each suffers a kill of its server and one of its device


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return expected_reports(DEMO_BAGS[:1], tmp_path_factory.mktemp("expected"))


@pytest.mark.parametrize("seed", range(SURVEYS))
def test_kills_lose_no_acknowledged_report_and_double_none(graph, expected, tmp_path, seed):
    bag, survey, rng = DEMO_BAGS[0], tmp_path / "survey", random.Random(seed)
    probe = graph.probe()
    answers = probe.collect(msg.Acknowledgement, names.join(names.acknowledgements_of(bag.name)))

    def start_server():
        return graph.start("map_aggregator", GIVEN | {"output": str(survey)})

    def await_answer(heard):
        probe.until(lambda: len(answers) > heard or device[0].poll() is not None)

    server, device = start_server(), start_device(graph, bag, rate=20.0)
    for victim in rng.sample(["server", "device"], 2):
        await_answer(len(answers))
        probe.spin(rng.uniform(0, 2))
        if victim == "device":
            for process in device:
                process.crash()
            device = start_device(graph, bag, rate=20.0)
        else:
            server.crash()
            acknowledged = {one.checksum for one in answers if one.status <= one.DUPLICATE}
            assert acknowledged <= set(map(zlib.crc32, stored_reports(survey)))
            server = start_server()
    assert device[0].ends() == 0, device[0].output
    assert stored_reports(survey) == expected


def test_a_killed_devices_outbox_is_delivered_without_its_bag(graph, expected, tmp_path):
    bag, probe = DEMO_BAGS[0], graph.probe()
    taken = probe.collect(msg.ReplayBatch, names.join(bag.name, names.REPLAY_BATCH))
    extractor, replayer = start_device(graph, bag, rate=0.0)
    probe.until(lambda: taken and taken[-1].last)
    extractor.says("no server on /reports; reports wait in the outbox")
    probe.spin(2.0)
    extractor.crash()
    replayer.interrupt()

    graph.start("map_aggregator", GIVEN | {"output": str(tmp_path / "survey")})
    graph.start(NodeSpec("wall_extractor", f"/{bag.name}"), GIVEN)
    until(lambda: stored_reports(tmp_path / "survey") == expected)
