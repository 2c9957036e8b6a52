"""The bags of a run. Faults of the inputs show here, before any node starts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.declare import Value
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.nodes.runtime.forking import OPENED_BAGS
from comnsense_ros.nodes.runtime.graph import Bag, Server
from comnsense_ros.recordings.bags.bag_recording import BagRecording
from comnsense_ros.survey.inputs import open_inputs


def open_bags(
    paths: Sequence[Path], server: Server, given: Mapping[str, Value], tell: Callable[[str], None]
) -> tuple[Settings, list[Bag]]:
    """The run's settings and its bags. The `given` settings change those that are kept."""
    load_building(server.building)
    settings, inputs = open_inputs(paths, server.output, server.fresh, given, tell)
    if not inputs:
        raise RecordingError("every bag was withdrawn; see `comnsense contributors --readmit`")
    bags = []
    for name, one in inputs.items():
        bag = one.recording
        if not isinstance(bag, BagRecording):
            raise RecordingError(f"{bag.path}: is not a ROS bag; use `comnsense map` for it")
        OPENED_BAGS[bag.path.absolute()] = bag
        bags.append(Bag(bag.path, name, bag.id, bag.marks, one.settings, one.kept))
    return settings, bags
