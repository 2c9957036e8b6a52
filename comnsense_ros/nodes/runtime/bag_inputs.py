"""The bags of a run. Faults of the inputs show here, before any node starts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from comnsense_ros.core.errors import RecordingError, SettingsError
from comnsense_ros.core.settings import Settings
from comnsense_ros.core.settings.alignment import parse_start_poses
from comnsense_ros.grammar.building_file import load_building
from comnsense_ros.nodes.runtime.graph import Bag, Server
from comnsense_ros.recordings.bags.bag_recording import BagRecording
from comnsense_ros.server.store.database import FILE_NAME, Contributor, Store
from comnsense_ros.survey.inputs import named_as_in, open_inputs


def _contributors(server: Server) -> list[Contributor]:
    if server.fresh or not (server.output / FILE_NAME).is_file():
        return []
    with closing(Store(server.output / FILE_NAME)) as store:
        return store.contributors()


def open_bags(
    paths: Sequence[Path], server: Server, settings: Settings, tell: Callable[[str], None]
) -> list[Bag]:
    load_building(server.building)
    earlier = _contributors(server)
    recordings = named_as_in(earlier, open_inputs(paths, settings.recording, tell))
    for recording in recordings.values():
        if not isinstance(recording, BagRecording):
            raise RecordingError(f"{recording.path}: is not a ROS bag; use `comnsense map` for it")
    known = {*recordings, *(name for one in earlier for name in (one.name, one.recording))}
    for name in parse_start_poses(settings.alignment.start_poses).keys() - known:
        raise SettingsError(f"start pose of {name!r}: the bags are {', '.join(recordings)}")
    return [Bag(recording.path, name, recording.id) for name, recording in recordings.items()]
