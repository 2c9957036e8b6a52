"""A file of poses in TUM's format, which contributes only its trace."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from comnsense_ros.core.errors import RecordingError
from comnsense_ros.core.model.frames import Transform
from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.recordings.recording import Recording, content_id, mark, name_of
from comnsense_ros.recordings.tables import LONGEST_PREAMBLE, read_table, rows_of

_COLUMNS = ("timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw")


def is_trajectory(path: Path) -> bool:
    """Whether a table's rows have a rising stamp and a unit quaternion, unlike a cloud's."""
    rows = [cells[:8] for _, cells in islice(rows_of(path), 1, LONGEST_PREAMBLE)]
    try:
        table = np.array([row for row in rows if len(row) == 8], float).reshape(-1, 8)
    except ValueError:
        return False
    is_unit = np.abs(np.linalg.norm(table[:, 4:], axis=1) - 1) < 0.01
    return len(table) > 1 and bool(np.mean(is_unit[1:] & (np.diff(table[:, 0]) > 0)) > 0.9)


class TrajectoryRecording(Recording):
    def __init__(self, path: Path, settings: RecordingSettings) -> None:
        super().__init__(path, name_of(path))
        poses = read_table(path, _COLUMNS)
        poses = poses[np.isfinite(poses).all(axis=1)]
        poses = poses[np.argsort(poses[:, 0], kind="stable")]
        self.is_trace, self.id = True, content_id([poses.tobytes()])
        self.marks = [mark(path, poses[0].tolist())]
        if np.median(np.diff(poses[:, 0])) > 1e5:
            poses[:, 0] *= 1e-9  # nanoseconds, as EuRoC's tools write them
        times = poses[:, 0] - poses[0, 0]
        self._poses = poses[(times >= settings.start) & (times <= (settings.end or math.inf))]
        if not len(self._poses):
            raise RecordingError(f"is {times[-1]:.1f} s long, so --start is past its end")
        self.contents = [f"{len(poses)} poses in {times[-1]:.1f} s, which count as a trace"]

    def events(self) -> Iterator[Transform]:
        for stamp, x, y, z, i, j, k, w in self._poses.tolist():
            yield Transform(stamp, "map", "base_link", (x, y, z), (i, j, k, w))
