"""From a scan's key frames to its faces, openings and free floor."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.frames import LaserSweep
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.report import Face, Opening
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.columns import gather_columns
from comnsense_ros.device.extraction.elevations import survey_lines
from comnsense_ros.device.extraction.faces import faces_by_line, worth_sending
from comnsense_ros.device.extraction.floor_height import floor_height
from comnsense_ros.device.extraction.free_floor import free_floor
from comnsense_ros.device.extraction.guided_search import search_boxes
from comnsense_ros.device.extraction.lines import grow_lines
from comnsense_ros.device.extraction.openings import find_openings
from comnsense_ros.device.extraction.samples import Samples
from comnsense_ros.device.extraction.strips import read_strips
from comnsense_ros.device.scans.cutting import Scan


@dataclass(frozen=True, eq=False)
class Findings:
    """Geometry is relative to `pose`."""

    pose: Pose2
    floor_z: float
    planar: bool
    faces: list[Face]
    openings: list[Opening]
    free: tuple[Floats, ...]
    path: Floats
    boxes: Floats
    examined: int


class Extractor:
    def __init__(self, settings: DeviceSettings) -> None:
        self._settings = settings
        self._carried_at: float | None = None

    def extract(self, scan: Scan, hypothesis: Hypothesis | None) -> Findings:
        origin = scan.frames[len(scan.frames) // 2].pose[:3, 3]
        sweeps = [frame for frame in scan.frames if isinstance(frame.reading, LaserSweep)]
        others = [frame for frame in scan.frames if not isinstance(frame.reading, LaserSweep)]
        sensors = [Samples(frames, origin, self._settings) for frames in (others, sweeps) if frames]
        boxes: Floats = np.empty((0, 4, 2))
        for samples in sensors:
            if hypothesis is not None and len(hypothesis.walls):
                boxes = search_boxes(samples, hypothesis.walls - origin[:2], self._settings)
            samples.examine(samples.unexplained)
        floor = self._floor(sensors[0])
        path = scan.trace.points - origin[:2]
        found = [self._faces(samples, floor, path) for samples in sensors]
        return Findings(
            pose=Pose2(*as_point(origin)),
            floor_z=floor + float(origin[2]),
            planar=not others,
            faces=[face for faces, _ in found for face in faces],
            openings=[opening for _, openings in found for opening in openings],
            free=free_floor(sensors, floor, self._reach(sensors)),
            path=path,
            boxes=boxes,
            examined=sum(samples.examined for samples in sensors),
        )

    def _reach(self, sensors: list[Samples]) -> float:
        farthest = max(float(np.abs(samples.sensors[:, :2]).max()) for samples in sensors)
        return farthest + self._settings.max_range

    def _floor(self, samples: Samples) -> float:
        sensor = float(np.median(samples.sensors[:, 2]))
        if samples.planar:
            return sensor - (self._carried_at or 0.0)
        floor = floor_height(samples, self._carried_at)
        self._carried_at = sensor - floor
        return floor

    def _faces(
        self, samples: Samples, floor: float, path: Floats
    ) -> tuple[list[Face], list[Opening]]:
        columns, masks = gather_columns(
            samples.points, samples.normals, samples.starts, samples.sensors, floor,
            samples.planar, math.cos(math.radians(self._settings.normal_angle)),
        )  # fmt: skip
        lines, owners = grow_lines(columns)
        elevations = survey_lines(samples, floor, lines, columns, masks, owners)
        strips = read_strips(elevations, samples.planar)
        by_line = faces_by_line(lines, elevations, strips, samples.planar)
        openings = find_openings(lines, by_line, elevations, strips, path)
        return worth_sending(by_line, samples.planar), openings
