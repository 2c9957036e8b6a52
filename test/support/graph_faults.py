"""Devices and a server whose reports depend on the bags alone, so that a loss would show."""

from support.graph import LONG, stored_reports

from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.files import override
from comnsense_ros.nodes.runtime.graph import device_nodes
from comnsense_ros.survey import map_recordings

GIVEN = {"grammar.enabled": False, "quality.enabled": False} | (
    {} if LONG else {"recording.end": 150.0, "link.resend_after": 1.0}
)
SETTINGS = override(Settings(), GIVEN)


def expected_reports(bags, folder):
    map_recordings(bags, folder, settings=SETTINGS, parallel=False)
    return stored_reports(folder)


def start_device(graph, bag, rate, given=GIVEN, **where):
    """Its extractor and its replayer."""
    nodes = device_nodes("/", bag.name, SETTINGS, bag, rate)
    return [graph.start(node, given, **where) for node in nodes]
