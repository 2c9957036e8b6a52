"""The loop from a trace to its hypothesis, whole and with each of its nodes left out."""

import json

import pytest
from support.graph import DEMO_BAGS, stored_reports, until

from comnsense_ros import msg
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.nodes.interfaces import names
from comnsense_ros.nodes.runtime.graph import Server, device_nodes, server_nodes
from comnsense_ros.survey import map_recordings

BAG = DEMO_BAGS[0]
GIVEN = {"quality.enabled": False, "recording.end": 90.0}
OUTPUTS = {
    "trace_segmenter": (msg.Motion, names.MOTIONS),
    "rule_inference": (msg.Inference, names.INFERENCES),
    "hypothesis_publisher": (msg.Hypothesis, names.HYPOTHESES),
}


def mapped(folder, search):
    map_recordings(BAG, folder, settings=GIVEN | {"device.search": search}, parallel=False)
    return stored_reports(folder)


@pytest.mark.parametrize("absent", [None, *OUTPUTS])
def test_without_any_of_the_three_nodes_a_device_searches_everywhere(graph, tmp_path, absent):
    probe, survey = graph.probe(), tmp_path / "survey"
    heard = {node: probe.collect(kind, f"/{topic}") for node, (kind, topic) in OUTPUTS.items()}
    server = [
        graph.start(node, GIVEN)
        for node in server_nodes("/", Server(survey))
        if node.executable != absent
    ]
    for process in server:
        process.says("no data yet")
    patience = {"link.hypothesis_timeout": 3.0 if absent else 60.0}
    nodes = device_nodes("/", BAG.name, override(Settings(), GIVEN), BAG)
    extractor, _ = (graph.start(node, GIVEN | patience) for node in nodes)
    assert extractor.ends() == 0, extractor.output
    until((survey / "run.json").exists)

    working = list(OUTPUTS)[: list(OUTPUTS).index(absent) if absent else None]
    probe.until(lambda: all(heard[node] for node in working))
    assert [node for node in OUTPUTS if heard[node]] == working
    (device,) = json.loads((survey / "run.json").read_text())["devices"]
    assert bool(device["hypotheses"]) == (absent is None)
    assert ("searched everywhere" in extractor.output) == bool(absent)
    if absent:
        unguided = map_recordings(BAG, settings=GIVEN | {"device.search": "everywhere"})
        assert device["points_examined"] == unguided.devices[0].points_examined
        assert len(stored_reports(survey)) == len(unguided.scans)
    else:
        assert stored_reports(survey) == mapped(tmp_path / "map", "guided")
