"""The quality of a registered cloud or mesh, which is no one view."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from comnsense_ros.cli.options import say
from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.clouds.coverage import wall_coverage
from comnsense_ros.quality.coverage import StoreyCoverage, summary_of, write_coverage
from comnsense_ros.recordings.clouds.cloud_recording import CloudRecording
from comnsense_ros.recordings.opening import naming

_DRAWN = (0.3, 2.0)  # m above the floor
_MOST_DRAWN = 200_000  # points a storey


def assess_whole_scan(path: Path, settings: RecordingSettings, folder: Path) -> None:
    with naming(path):
        recording = CloudRecording(path, settings)
        cloud, storeys = recording.cloud, []
        for floor in cloud.floors:
            heights = cloud.surfels.centres[:, 2] - floor
            points = cloud.surfels.centres[(heights > _DRAWN[0]) & (heights < _DRAWN[1]), :2]
            drawn = cloud.pose.apply(points[:: len(points) // _MOST_DRAWN + 1])
            storeys.append(StoreyCoverage(floor + cloud.elevation, [], drawn))
        for tile in cloud.tiles():
            nearest = np.argmin([abs(storey.elevation - tile.floor_z) for storey in storeys])
            storeys[nearest].stretches.extend(wall_coverage(tile))
        if not any(storey.stretches for storey in storeys):
            raise RecordingError("shows no walls; if it is one view, give its --viewpoint X Y Z")
    write_coverage(storeys, folder)
    for note in recording.notes:
        say(f"{path}: {note}")
    say(f"{summary_of(storeys)}. See {folder / 'quality.png'}")
