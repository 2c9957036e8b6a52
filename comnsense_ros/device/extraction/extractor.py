"""From a scan's key frames to its faces, openings and free floor."""

from __future__ import annotations

import math

import numpy as np

from comnsense_ros.core.geometry import Floats, Pose2, as_point
from comnsense_ros.core.model.frames import Frame, LaserSweep
from comnsense_ros.core.model.grammar import Hypothesis
from comnsense_ros.core.model.report import WALL_HEIGHT, Face, Opening, usual_height
from comnsense_ros.core.model.surfels import CloudTile
from comnsense_ros.core.settings.device import DeviceSettings
from comnsense_ros.device.extraction.columns import gather_columns
from comnsense_ros.device.extraction.elevations import survey_lines
from comnsense_ros.device.extraction.faces import faces_by_line, worth_sending
from comnsense_ros.device.extraction.findings import Findings
from comnsense_ros.device.extraction.floor_height import floor_height
from comnsense_ros.device.extraction.lines import grow_lines
from comnsense_ros.device.extraction.occupancy import cast_rays
from comnsense_ros.device.extraction.openings import find_openings
from comnsense_ros.device.extraction.samples import Samples
from comnsense_ros.device.extraction.search import Search
from comnsense_ros.device.extraction.strips import read_strips
from comnsense_ros.device.heights.blanks import blank_levels
from comnsense_ros.device.heights.ceiling import ceiling_patches
from comnsense_ros.device.heights.climb import climbed_path, is_climb
from comnsense_ros.device.heights.windows import find_windows
from comnsense_ros.device.scans.cutting import Scan
from comnsense_ros.device.scans.range_views import View, view_of

CEILING_PATCH = 2.0  # m; each costs six bytes
_PATCH_SAMPLES = 150


def _thinned(overhead: Floats) -> Floats:
    """Subsample the squares of ceiling that have many samples."""
    x, y = (np.floor(overhead[:, axis] / CEILING_PATCH).astype(np.int32) & 63 for axis in (0, 1))
    squares = 64 * x + y
    strides = np.bincount(squares) // _PATCH_SAMPLES + 1
    return overhead.compress(np.arange(len(squares)) % strides.take(squares) == 0, axis=0)


def _heading(pose: Floats) -> float:
    """The sensor's heading. Cells are laid along it, so that the world's axes change nothing."""
    level = np.hypot(pose[0, :3], pose[1, :3]) * (1.0, 0.8, 0.6)  # the weights break ties
    x, y = pose[:2, np.argmax(level)]
    return math.atan2(y, x)


def _views(frames: list[Frame], to_scan: Floats) -> list[View]:
    poses = (to_scan[:3] @ np.array([frame.pose for frame in frames])).astype(np.float32)
    return [view_of(frame.reading, pose) for frame, pose in zip(frames, poses, strict=True)]


class Extractor:
    def __init__(self, settings: DeviceSettings) -> None:
        self._settings = settings
        self._carried_at: float | None = None

    def extract(self, scan: Scan, hypothesis: Hypothesis | None = None) -> Findings:
        if isinstance(scan.tile, CloudTile):
            from comnsense_ros.device.clouds.evidence import read_cloud_tile

            return read_cloud_tile(scan.tile)
        if scan.tile:
            from comnsense_ros.device.extraction.map_tiles import read_map_tile

            return read_map_tile(scan.tile)
        middle = scan.frames[len(scan.frames) // 2].pose
        pose = Pose2(*as_point(middle[:, 3]), _heading(middle))
        to_scan = np.eye(4)
        to_scan[:2, :2] = pose.rotate(np.eye(2))
        to_scan[:3, 3] = -to_scan[:3, :3] @ middle[:3, 3]
        sweeps = [frame for frame in scan.frames if isinstance(frame.reading, LaserSweep)]
        others = [frame for frame in scan.frames if not isinstance(frame.reading, LaserSweep)]
        walls = pose.inverse().apply(hypothesis.walls if hypothesis else np.empty((0, 2, 2)))
        views = (_views(own, to_scan) for own in (others, sweeps) if own)
        searches = [Search(own, walls, self._settings) for own in views]
        sensors = [search.samples for search in searches]
        # Sensors of one device are mounted at different heights, so one stands for all.
        carried = others or sweeps
        lead = carried[0].reading.frame_id
        places = sensors[0].sensors[[one.reading.frame_id == lead for one in carried]]
        floor = self._floor(sensors[0], is_climb(places))
        path: Floats = pose.inverse().apply(scan.trace.points)
        overhead = sensors[0].facing(-1, 0.95)
        level = _thinned(overhead) - (0, 0, floor)
        ceiling = ceiling_patches(level, CEILING_PATCH, searches[0].stride)
        searches[0].find_walls(floor, overhead[:, 2] - floor)
        found = [self._faces(one, floor, usual_height(ceiling), path) for one in searches]
        faces = [face for own, _ in found for face in own]
        tall = [face for face in faces if face.high >= WALL_HEIGHT and not face.overlooked]
        occupancy = cast_rays(sensors, floor).walled(tall)
        heights: Floats = np.empty(0)
        if is_climb(places):
            path, heights = climbed_path(path, places - (0, 0, floor + (self._carried_at or 0.0)))
        return Findings(
            pose=pose,
            floor_z=floor + float(middle[2, 3]),
            planar=not others,
            faces=faces,
            openings=[opening for _, openings in found for opening in openings],
            free=occupancy.free_rings(),
            obstacles=np.empty((0, 2)) if searches[0].is_confined else occupancy.obstacles(faces),
            path=path,
            path_heights=heights,
            ceiling=ceiling,
            examined=sum(own.examined for own in (*sensors, searches[0].spare) if own),
            boxes=searches[0].boxes,
        )

    def _floor(self, samples: Samples, climbs: bool) -> float:
        sensor = float(np.median(samples.sensors[:, 2]))
        if samples.planar:
            return sensor - (self._carried_at or 0.0)
        floor = floor_height(samples, self._carried_at)
        if not climbs or self._carried_at is None:
            self._carried_at = sensor - floor
        return floor

    def _faces(
        self, searched: Search, floor: float, ceiling: float | None, path: Floats
    ) -> tuple[list[Face], list[Opening]]:
        samples, level = searched.samples, math.cos(math.radians(self._settings.normal_angle))
        gathered = [
            gather_columns(
                own.points, own.normals, own.starts, own.sensors, floor, own.planar, level
            )
            for own in filter(None, (samples, searched.spare))
        ]
        columns, masks = map(np.concatenate, zip(*gathered, strict=True))
        lines, owners = grow_lines(columns)
        elevations = survey_lines(samples, floor, lines, columns, masks, owners)
        strips = read_strips(elevations, samples.planar, ceiling)
        by_line = faces_by_line(lines, elevations, strips, samples.planar)
        openings = find_openings(lines, by_line, elevations, strips, path)
        if not samples.planar:
            blank = blank_levels(samples, floor, lines, elevations.starts)
            openings += find_windows(lines, elevations, blank)
        return worth_sending(by_line, samples.planar), openings
