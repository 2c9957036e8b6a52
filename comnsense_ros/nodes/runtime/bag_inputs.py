"""The bags of a run. Faults of the inputs show here, before any node starts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings import Settings
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.nodes.runtime.forking import OPENED_BAGS
from comnsense_ros.nodes.runtime.graph import Bag, Server
from comnsense_ros.recordings.bags.bag_recording import BagRecording
from comnsense_ros.server.store.database import FILE_NAME, Store
from comnsense_ros.survey.inputs import admit, open_inputs


def open_bags(
    paths: Sequence[Path], server: Server, settings: Settings, tell: Callable[[str], None]
) -> list[Bag]:
    load_building(server.building)
    recordings = open_inputs(paths, settings.recording, tell)
    for recording in recordings.values():
        if not isinstance(recording, BagRecording):
            raise RecordingError(f"{recording.path}: is not a ROS bag; use `comnsense map` for it")
        OPENED_BAGS[recording.path.absolute()] = recording
    survey = server.output / FILE_NAME
    is_added_to = survey.is_file() and not server.fresh
    with closing(Store(survey if is_added_to else None, migrate=False)) as store:
        store.continue_in(None)  # only the aggregator may write to the file
        recordings = admit(recordings, store, settings, tell)
    if not recordings:
        raise RecordingError("every bag was withdrawn; see `comnsense contributors --readmit`")
    return [Bag(one.path, name, one.id, one.marks) for name, one in recordings.items()]
